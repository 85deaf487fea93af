// What the files of Python bindings share. Each bound call checks shapes, then works without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <mutex>
#include <shared_mutex>

#include "storage/pool.h"
#include "storage/rows.h"

namespace py = pybind11;

namespace mlbench {

// A static Binder adds its file's classes to the module when that is imported.
struct Binder {
    using Bind = void (*)(py::module_&);

    explicit Binder(Bind bind) { all().push_back(bind); }
    static std::vector<Bind>& all() {
        static std::vector<Bind> binds;
        return binds;
    }
};

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Labels = Array<int32_t>;

inline void require(bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
}

inline Matrix matrix(const py::array& array, size_t width) {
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

inline int checked(int threads) { return std::clamp(threads, 1, 1024); }

// Lets Ctrl-C and the progress listener in.
inline Context context(int threads, const py::object& progress) {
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

}  // namespace mlbench
