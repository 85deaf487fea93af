// Python's view of the streaming model. Classes are numbered by their place in the sorted classes_.
#include <map>
#include <optional>

#include "art/stream.h"
#include "bindings.h"

namespace mlbench::stream {
namespace {

using Self = Shared<Model>;
using Numbers = std::map<std::string, std::vector<double>>;

// Hands out a matrix's rows as doubles, and reports progress now and then.
class Rows {
public:
    Rows(const Matrix& rows, const Model& model, Context& work) : rows_(rows), row_(rows.width), work_(work) {
        require(rows.width == model.width, "rows have the wrong shape");
    }

    const double* operator[](size_t i) {
        if (i % 64 == 63) work_.report(double(i) / rows_.rows);
        with_type(rows_.type, [&](auto zero) {
            std::copy_n(static_cast<const decltype(zero)*>(rows_.data) + i * rows_.width, rows_.width, row_.begin());
        });
        return row_.data();
    }

private:
    Matrix rows_;
    std::vector<double> row_;
    Context& work_;
};

Matrix any_matrix(const py::array& X) { return matrix(X, X.ndim() == 2 ? X.shape(1) : 0); }

// Each row's likeliest class and, if they are wanted, its probabilities.
class Answers {
public:
    Answers(size_t rows, size_t n_classes, bool with_probabilities)
        : labels_(rows), probabilities_({with_probabilities ? rows : 1, n_classes}), n_classes_(n_classes) {
        label_ = labels_.mutable_data(), probability_ = probabilities_.mutable_data();
        stride_ = with_probabilities ? n_classes : 0;
    }

    void set(size_t i, const Model& model, const Ballot& ballot) {
        require(model.seen.size() == n_classes_, "the number of classes is wrong");
        label_[i] = model.decide(ballot, probability_ + i * stride_);
    }

    py::tuple arrays() const { return py::make_tuple(labels_, probabilities_); }

private:
    Labels labels_;
    Array<double> probabilities_;
    size_t n_classes_, stride_;
    int32_t* label_;
    double* probability_;
};

Scratch& thread_scratch() {
    thread_local Scratch scratch;
    return scratch;
}

py::tuple predict(const Self& self, const py::array& X, size_t n_classes, bool with_probabilities,
                  const py::object& progress) {
    const Matrix given = any_matrix(X);
    Answers answers(given.rows, n_classes, with_probabilities);
    Context work = context(1, progress);
    self.read([&](const Model& model) {
        Rows rows(given, model, work);
        Ballot ballot;
        for (size_t i = 0; i < given.rows; ++i) {
            model.vote(rows[i], thread_scratch(), ballot);
            answers.set(i, model, ballot);
        }
    });
    return answers.arrays();
}

// Answers each row of X, or of `asked` in its place, and then learns that row of X.
py::tuple learn(Self& self, const py::array& X, const Labels& y, const std::optional<py::array>& asked,
                size_t n_classes, bool with_probabilities, const py::object& progress) {
    const Matrix given = any_matrix(X), others = asked ? any_matrix(*asked) : given;
    const std::vector<int32_t> labels = to_vector(y);
    require(labels.size() == given.rows && others.rows == given.rows, "an array has the wrong length");
    for (int32_t label : labels) require(size_t(label) < n_classes, "no such class");
    Answers answers(given.rows, n_classes, with_probabilities);
    Context work = context(1, progress);
    self.write([&](Model& model) {
        Rows rows(given, model, work), other_rows(others, model, work);
        Scratch& scratch = thread_scratch();
        Ballot ballot;
        for (size_t i = 0; i < given.rows; ++i) {
            const double* x = rows[i];
            model.vote(asked ? other_rows[i] : x, scratch, ballot);
            answers.set(i, model, ballot);
            if (asked) model.vote(x, scratch, ballot);
            model.learn(x, labels[i], ballot, scratch);
        }
    });
    return answers.arrays();
}

// For each row: its voters, numbered with the short-term memory first, their distances and their weights.
py::tuple voters(const Self& self, const py::array& X, const py::object& progress) {
    const Matrix given = any_matrix(X);
    std::vector<int64_t> ids;
    std::vector<double> distances, weights;
    Context work = context(1, progress);
    self.read([&](const Model& model) {
        Rows rows(given, model, work);
        Ballot ballot;
        for (size_t row = 0; row < given.rows; ++row) {
            model.vote(rows[row], thread_scratch(), ballot);
            for (Term term : {kShort, kLong})
                for (size_t i = 0; i < ballot.votes[term].count; ++i) {
                    const Vote& vote = ballot.votes[term];
                    ids.push_back(vote.ids[i] + (term == kLong ? model.memories[kShort].size() : 0));
                    distances.push_back(vote.distances[i] - kMinDistance);
                    weights.push_back(ballot.shares[term] * vote.weights[i]);
                }
        }
    });
    return py::make_tuple(to_array(ids), to_array(distances), to_array(weights));
}

py::dict state(const Self& self) {
    const Numbers numbers = self.read([](const Model& model) {
        Numbers out;
        Model::fields(model, [&](const std::string& name, const double* first, size_t count) {
            out[name].assign(first, first + count);
        });
        for (Term term : {kShort, kLong}) {
            const Memory& memory = model.memories[term];
            out[Model::prefix_of(term) + "labels"].assign(memory.labels.begin(), memory.labels.end());
            std::vector<double>& centres = out[Model::prefix_of(term) + "centres"];
            for (size_t id = 0; id < memory.size(); ++id)
                for (size_t f = 0; f < model.width; ++f) centres.push_back(memory.centre(id, f));
        }
        return out;
    });
    py::dict arrays;
    for (const auto& [name, values] : numbers) arrays[name.c_str()] = to_array(values);
    return arrays;
}

// The caller checks the numbers' ranges. This checks what decides where memory is read and written.
void restore(Model& model, size_t n_classes, const Numbers& numbers) {
    const auto field = [&](const std::string& name, size_t count) {
        const auto found = numbers.find(name);
        if (found == numbers.end() || found->second.size() != count)
            throw std::invalid_argument(name + " is missing, or does not fit the rest of the model");
        return found->second.data();
    };
    const double rows = *field("rows", 1);
    require(rows >= 0 && rows < 0x1p53 && rows == std::floor(rows), "rows is out of range");
    model.seen.resize(n_classes);
    for (Term term : {kShort, kLong}) {
        Memory& memory = model.memories[term];
        const size_t count = std::min(memory.capacity, size_t(rows));
        const double* labels = field(Model::prefix_of(term) + "labels", count);
        const double* centres = field(Model::prefix_of(term) + "centres", count * model.width);
        memory.resize(count);
        for (size_t id = 0; id < count; ++id) {
            require(labels[id] >= 0 && labels[id] < n_classes, "a category's class is out of range");
            memory.labels[id] = int32_t(labels[id]);
            for (size_t f = 0; f < model.width; ++f) memory.centre(id, f) = *centres++;
        }
    }
    Model::fields(model, [&](const std::string& name, double* first, size_t count) {
        std::copy_n(field(name, count), count, first);
    });
    for (const Memory& memory : model.memories)
        for (int32_t label : memory.labels) require(model.seen[label] == 1, "a category's class was never seen");
    model.refresh();
}

std::unique_ptr<Self> make(size_t width, size_t max_categories) {
    require(width > 0 && width <= kMaxFeatures && max_categories >= 2, "a setting is out of range");
    return std::make_unique<Self>(width, max_categories);
}

Binder binder([](py::module_& module) {
    py::class_<Self>(module, "Stream")
        .def(py::init(&make))
        .def(py::init([](size_t width, size_t max_categories, size_t n_classes,
                         const std::map<std::string, Array<double>>& arrays) {
            Numbers numbers;
            for (const auto& [name, values] : arrays) numbers[name] = to_vector(values);
            auto self = make(width, max_categories);
            self->write([&](Model& model) { restore(model, n_classes, numbers); });
            return self;
        }))
        .def("__len__",
             [](const Self& self) {
                 return self.read([](const Model& m) { return m.memories[kShort].size() + m.memories[kLong].size(); });
             })
        .def("renumber",
             [](Self& self, const Labels& given, size_t n_classes) {
                 const std::vector<int32_t> places = to_vector(given);
                 for (int32_t place : places) require(size_t(place) < n_classes, "no such class");
                 self.write([&](Model& model) {
                     require(places.size() == model.seen.size(), "the number of classes is wrong");
                     model.renumber(places, n_classes);
                 });
             })
        .def("feature_weights",
             [](const Self& self, bool long_term) {
                 return to_array(self.read([&](const Model& model) { return model.memories[long_term].weights(); }));
             })
        .def("predict", &predict)
        .def("learn", &learn)
        .def("voters", &voters)
        .def("state", &state);
});

}  // namespace
}  // namespace mlbench::stream
