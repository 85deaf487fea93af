// Views of rows in the three number types that the core stores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <vector>

namespace mlbench {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Limits that keep every 32-bit sum and index, and every squared distance, from overflowing.
constexpr size_t kMaxFeatures = 65536;
constexpr size_t kMaxRows = 2000000000;
constexpr double kMaxMagnitude = 1e100;

constexpr size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

// Each type holds every value of those before it.
enum Type { kByte, kFloat, kDouble };

constexpr size_t size_of(Type type) { return type == kByte ? 1 : type == kFloat ? 4 : 8; }

// Stored rows are padded with zeros to the unit that their kernels work in.
constexpr size_t padded(size_t width, Type type) { return round_up(width, type == kByte ? 32 : 4); }

// Calls f with a zero of the C++ type.
template <class F>
auto with_type(Type type, F&& f) {
    return type == kByte ? f(uint8_t{}) : type == kFloat ? f(float{}) : f(double{});
}

struct Row {
    const void* data;
    Type type;
};

// A stored box's two corners: the same row for a point.
struct Pair {
    uint8_t *lower, *upper;
};

struct Matrix {
    const void* data;
    Type type;
    size_t rows, width;

    Row operator[](size_t i) const { return {static_cast<const char*>(data) + i * width * size_of(type), type}; }
};

// A vector that starts on a cache line.
template <class T>
struct LineAllocator {
    using value_type = T;
    LineAllocator() = default;
    template <class U>
    LineAllocator(const LineAllocator<U>&) {}
    T* allocate(size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), std::align_val_t{64})); }
    void deallocate(T* p, size_t) { ::operator delete(p, std::align_val_t{64}); }
    bool operator==(const LineAllocator&) const { return true; }
    bool operator!=(const LineAllocator&) const { return false; }
};
template <class T>
using Aligned = std::vector<T, LineAllocator<T>>;

// Copies `width` values, which `type` must be able to hold.
void convert(Row from, void* to, Type type, size_t width);

// Whether `type` holds each value of the row exactly.
bool fits(Row row, size_t width, Type type);

// Each feature's range, and the narrowest type that holds every value.
struct ColumnStats {
    Type type;
    std::vector<double> low, high;
};

// Throws std::invalid_argument on NaN, infinity or a value past kMaxMagnitude.
ColumnStats column_stats(const Matrix& rows, int threads);

}  // namespace mlbench
