// The Python face of the core. Each call checks shapes, then works without the GIL.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <mutex>
#include <shared_mutex>

#include "art/artmap.h"
#include "search/neighbors.h"

namespace py = pybind11;
using namespace mlbench;

namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Labels = Array<int32_t>;

void require(bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
}

Matrix matrix(const py::array& array, size_t width) {
    require(array.ndim() == 2 && size_t(array.shape(1)) == width && width > 0, "rows have the wrong shape");
    require(array.flags() & py::array::c_style, "rows must be contiguous");
    for (Type type : {kByte, kFloat, kDouble})
        if (with_type(type, [&](auto zero) { return array.dtype().equal(py::dtype::of<decltype(zero)>()); })) {
            require(reinterpret_cast<uintptr_t>(array.data()) % size_of(type) == 0, "rows must be aligned");
            return {array.data(), type, size_t(array.shape(0)), width};
        }
    throw std::invalid_argument("rows must be uint8, float32 or float64");
}

template <class T>
const T* one_each(const Array<T>& values, size_t count) {
    require(size_t(values.size()) == count, "an array has the wrong length");
    return values.data();
}

template <class T>
std::vector<T> to_vector(const Array<T>& values) {
    return {values.data(), values.data() + values.size()};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
    return Array<T>(values.size(), values.data());
}

int checked(int threads) { return std::clamp(threads, 1, 1024); }

// Lets Ctrl-C and the progress listener in.
Context context(int threads, const py::object& progress) {
    return Context(checked(threads), [&progress](double fraction) {
        py::gil_scoped_acquire gil;
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        if (!progress.is_none()) progress(fraction, 1.0);
    });
}

// A model that many threads may read, or one change. The lock is never awaited with the GIL held.
template <class Model>
class Shared {
public:
    template <class... Args>
    explicit Shared(Args&&... args) : model_(std::forward<Args>(args)...) {}

    template <class Work>
    auto read(Work work) const {
        py::gil_scoped_release free;
        std::shared_lock<std::shared_mutex> lock(mutex_);
        return work(model_);
    }

    template <class Work>
    void write(Work work) {
        py::gil_scoped_release free;
        std::unique_lock<std::shared_mutex> lock(mutex_);
        work(model_);
    }

    size_t width() const { return model_.boxes().width; }

private:
    Model model_;
    mutable std::shared_mutex mutex_;
};

// Runs fill(model, id, row) for some of a model's boxes, into a new array with a row for each.
template <class Model, class Fill>
py::array rows_of(const Shared<Model>& self, const Labels& ids, Type type, Fill fill) {
    const py::dtype dtype = with_type(type, [](auto zero) { return py::dtype::of<decltype(zero)>(); });
    py::array out(dtype, {ids.size(), py::ssize_t(self.width())});
    auto* row = static_cast<char*>(out.mutable_data());
    const std::vector<int32_t> wanted = to_vector(ids);
    self.read([&](const Model& model) {
        for (int32_t id : wanted) {
            require(size_t(id) < model.boxes().count(), "no such box");
            fill(model, id, row);
            row += self.width() * size_of(type);
        }
    });
    return out;
}

// Runs find(model, context, ids, values) into new arrays of k columns.
template <class Model, class Find>
py::tuple answers(const Shared<Model>& self, size_t rows, size_t k, Context work, Find find) {
    Labels ids({rows, k});
    Array<double> values({rows, k});
    self.read([&, id = ids.mutable_data(), value = values.mutable_data()](const Model& model) {
        find(model, work, id, value);
    });
    return py::make_tuple(ids, values);
}

// What both models offer: their boxes' number, corners and labels.
template <class Model>
py::class_<Shared<Model>> bind_boxes(py::module_& module, const char* name) {
    using Self = Shared<Model>;
    return py::class_<Self>(module, name)
        .def("__len__",
             [](const Self& self) { return self.read([](const Model& model) { return model.boxes().count(); }); })
        .def("corners",
             [](const Self& self, const Labels& ids, bool upper) {
                 const Type type = self.read([](const Model& model) { return model.boxes().type(); });
                 return rows_of(self, ids, type, [&](const Model& model, int32_t id, void* row) {
                     require(model.boxes().type() == type, "the model changed while it was read");
                     const Item box = model.boxes().item(id);
                     convert(upper ? box.upper : box.lower, row, type, self.width());
                 });
             })
        .def("labels", [](const Self& self, const Labels& ids) {
            std::vector<int32_t> labels = to_vector(ids);
            self.read([&](const Model& model) {
                for (int32_t& id : labels) {
                    require(size_t(id) < model.boxes().count(), "no such box");
                    id = model.boxes().label(id);
                }
            });
            return to_array(labels);
        });
}

void bind_artmap(py::module_& module) {
    using Self = Shared<Artmap>;
    py::class_<Settings>(module, "Settings")
        .def(py::init([](double rho, double alpha, double beta, int tracking, int metric) {
            require(rho >= 0 && rho <= 1 && alpha > 0 && beta > 0 && beta <= 1, "a setting is out of range");
            require(tracking >= 0 && tracking <= int(Tracking::stop) && metric >= 0 && metric <= int(Metric::mean),
                    "no such mode");
            return Settings{rho, alpha, beta, Tracking(tracking), Metric(metric)};
        }));
    bind_boxes<Artmap>(module, "Artmap")
        .def(py::init([](const Array<double>& low, const Array<double>& high, const Array<double>& spans,
                         const Settings& settings) {
            require(low.size() > 0 && high.size() == low.size() && spans.size() == low.size(), "the bounds disagree");
            return std::make_unique<Self>(Range{to_vector(low), to_vector(high)}, to_vector(spans), settings);
        }))
        .def("configure",
             [](Self& self, const Settings& settings, int threads) {
                 if (self.read([&](const Artmap& model) { return model.settings() == settings; })) return;
                 self.write([&](Artmap& model) { model.configure(settings, checked(threads)); });
             })
        .def("learn",
             [](Self& self, const py::array& X, const Survey& found, const Labels& y, int epochs, int threads,
                const py::object& progress) {
                 const Matrix rows = matrix(X, self.width());
                 const int32_t* labels = one_each(y, rows.rows);
                 require(rows.rows > 0 && epochs > 0 && found.low.size() == rows.width, "nothing to learn");
                 Context work = context(threads, progress);
                 self.write([&](Artmap& model) { model.learn(rows, found, labels, epochs, work); });
             })
        .def("restore",
             [](Self& self, const py::array& lower, const py::array& upper, const Labels& y,
                const std::optional<Array<double>>& sums, const std::optional<Array<int64_t>>& counts,
                const Labels& row_categories, int threads) {
                 const Matrix low = matrix(lower, self.width()), high = matrix(upper, self.width());
                 require(low.rows > 0 && low.rows == high.rows && low.type == high.type && !sums == !counts,
                         "the arrays disagree");
                 const int32_t* labels = one_each(y, low.rows);
                 const double* totals = sums ? one_each(*sums, low.rows * low.width) : nullptr;
                 const int64_t* sizes = counts ? one_each(*counts, low.rows) : nullptr;
                 std::vector<int32_t> categories = to_vector(row_categories);
                 self.write([&](Artmap& model) {
                     require(!model.boxes().count() && (totals || !model.means()), "the arrays do not suit this model");
                     model.restore(low, high, labels, totals, sizes, std::move(categories), checked(threads));
                 });
             })
        .def("find",
             [](const Self& self, const py::array& X, const std::optional<Labels>& excluded, int threads,
                const py::object& progress) {
                 const Matrix rows = matrix(X, self.width());
                 const int32_t* labels = excluded ? one_each(*excluded, rows.rows) : nullptr;
                 return answers(self, rows.rows, 1, context(threads, progress),
                                [&](const Artmap& model, Context& work, int32_t* ids, double* values) {
                                    model.predict(rows, labels, work, ids, values);
                                });
             })
        .def("row_categories",
             [](const Self& self) {
                 return to_array(self.read([](const Artmap& model) { return model.row_categories(); }));
             })
        .def("known_range",
             [](const Self& self) {
                 const Range known = self.read([](const Artmap& model) { return model.known(); });
                 return py::make_tuple(to_array(known.low), to_array(known.high));
             })
        .def("has_means",
             [](const Self& self) { return self.read([](const Artmap& model) { return bool(model.means()); }); })
        .def("sums", [](const Self& self, const Labels& ids) {
            std::vector<int64_t> counts;
            py::array sums = rows_of(self, ids, kDouble, [&](const Artmap& model, int32_t id, void* row) {
                require(model.means(), "the model keeps no means");
                model.means()->sum(id, static_cast<double*>(row));
                counts.push_back(model.means()->count(id));
            });
            return py::make_tuple(sums, to_array(counts));
        });
}

void bind_neighbors(py::module_& module) {
    using Self = Shared<Neighbors>;
    bind_boxes<Neighbors>(module, "Neighbors")
        .def(py::init([](bool euclidean, size_t width) {
            return std::make_unique<Self>(euclidean ? Norm::euclidean : Norm::manhattan, width);
        }))
        .def("add",
             [](Self& self, const py::array& X, const Survey& found, const Labels& y, int threads) {
                 const Matrix rows = matrix(X, self.width());
                 const int32_t* labels = one_each(y, rows.rows);
                 require(rows.rows > 0, "nothing to learn");
                 self.write([&](Neighbors& model) { model.add(rows, found.type, labels, checked(threads)); });
             })
        .def("find", [](const Self& self, const py::array& X, size_t k, const std::optional<Labels>& excluded,
                        int threads, const py::object& progress) {
            const Matrix rows = matrix(X, self.width());
            require(k > 0, "k must be positive");
            const Question question{rows, k, excluded ? one_each(*excluded, rows.rows) : nullptr};
            return answers(self, rows.rows, k, context(threads, progress),
                           [&](const Neighbors& model, Context& work, int32_t* ids, double* values) {
                               model.find(question, work, ids, values);
                           });
        });
}

}  // namespace

PYBIND11_MODULE(_core, module) {
    module.doc() = "The native core of FuzzyARTMAP and NearestNeighbor.";
    module.attr("MAX_FEATURES") = kMaxFeatures;
    module.def("simd", [] { return kernels().name; });
    module.def("simd_levels", kernel_names);
    module.def("use_simd", use_kernels);
    module.def("use_bounds", [](bool enabled) { bounds_enabled = enabled; });
    py::class_<Survey>(module, "Survey")
        .def(py::init([](const py::array& X, int threads) {
            const Matrix rows = matrix(X, X.ndim() == 2 ? X.shape(1) : 0);
            py::gil_scoped_release free;
            return survey(rows, checked(threads));
        }))
        .def_property_readonly("low", [](const Survey& found) { return to_array(found.low); })
        .def_property_readonly("high", [](const Survey& found) { return to_array(found.high); });
    bind_artmap(module);
    bind_neighbors(module);
}
