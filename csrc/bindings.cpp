// The Python module, with the bindings of the exact models.
#include "bindings.h"

#include "art/artmap.h"
#include "search/neighbors.h"

using namespace mlbench;

namespace {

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

// What both models offer: their boxes' number, corners and labels, and the top-k search.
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
        .def("find",
             [](const Self& self, const py::array& X, size_t k, const std::optional<Labels>& excluded, int threads,
                const py::object& progress) {
                 const Matrix rows = matrix(X, self.width());
                 require(k > 0, "k must be positive");
                 const TopKRequest request{rows, k, excluded ? one_each(*excluded, rows.rows) : nullptr};
                 Context work = context(threads, progress);
                 Labels ids({rows.rows, k});
                 Array<double> values({rows.rows, k});
                 self.read([&, id = ids.mutable_data(), value = values.mutable_data()](const Model& model) {
                     model.find(request, work, id, value);
                 });
                 return py::make_tuple(ids, values);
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
             [](Self& self, const py::array& X, const ColumnStats& stats, const Labels& y, int epochs, int threads,
                const py::object& progress) {
                 const Matrix rows = matrix(X, self.width());
                 const int32_t* labels = one_each(y, rows.rows);
                 require(rows.rows > 0 && epochs > 0 && stats.low.size() == rows.width, "nothing to learn");
                 Context work = context(threads, progress);
                 self.write([&](Artmap& model) { model.learn(rows, stats, labels, epochs, work); });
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
        .def("add", [](Self& self, const py::array& X, const ColumnStats& stats, const Labels& y, int threads) {
            const Matrix rows = matrix(X, self.width());
            const int32_t* labels = one_each(y, rows.rows);
            require(rows.rows > 0, "nothing to learn");
            self.write([&](Neighbors& model) { model.add(rows, stats.type, labels, checked(threads)); });
        });
}

}  // namespace

PYBIND11_MODULE(_core, module) {
    module.doc() = "The native core of the ART models and NearestNeighbor.";
    module.attr("MAX_FEATURES") = kMaxFeatures;
    module.def("simd", [] { return kernels().name; });
    module.def("simd_levels", kernel_names);
    module.def("use_simd", use_kernels);
    module.def("use_bounds", [](bool enabled) { bounds_enabled = enabled; });
    py::class_<ColumnStats>(module, "ColumnStats")
        .def(py::init([](const py::array& X, int threads) {
            const Matrix rows = matrix(X, X.ndim() == 2 ? X.shape(1) : 0);
            py::gil_scoped_release free;
            return column_stats(rows, checked(threads));
        }))
        .def_property_readonly("low", [](const ColumnStats& stats) { return to_array(stats.low); })
        .def_property_readonly("high", [](const ColumnStats& stats) { return to_array(stats.high); });
    bind_artmap(module);
    bind_neighbors(module);
    for (Binder::Bind bind : Binder::all()) bind(module);
}
