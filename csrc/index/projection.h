// Maps from a row of bytes to a few numbers whose distances never exceed the rows' own.
// A sample chooses the map, which decides how tight the bound is and never whether it holds.
#pragma once

#include <memory>

#include "storage/rows.h"

namespace mlbench {

constexpr size_t kBatch = 8;  // the most rows that are projected at once

// Rows of bytes, padded.
struct ByteSample {
    Aligned<uint8_t> values;
    size_t rows, width;

    const uint8_t* operator[](size_t i) const { return &values[i * padded(width, kByte)]; }
};

// One thread's working memory for projecting.
struct ProjectionScratch {
    Aligned<uint8_t> columns;
    Aligned<int16_t> rows;
    Aligned<int32_t> sums;
};

class Projection {
public:
    virtual ~Projection() = default;
    // Writes coarse + fine numbers for each of `count` padded rows.
    virtual void project(const uint8_t* const* rows, size_t count, double* out, ProjectionScratch& scratch) const = 0;

    size_t coarse = 0, fine = 0;
};

// For Manhattan distance: sums over groups of correlated features. The coarse groups are unions of the fine ones,
// and each set gives a bound. Sums keep order, so they also map a box's corners to a box.
std::unique_ptr<Projection> group_sums(const ByteSample& sample, int threads);

// For Euclidean distance: leading principal components, then the next ones. The two parts' squares add.
std::unique_ptr<Projection> pca(const ByteSample& sample, int threads);

// `count` of the sample's columns as padded rows, each less its rounded mean.
Aligned<int16_t> centred_columns(const ByteSample& sample, size_t first, size_t count);

// kernels().dots, on several threads.
Aligned<int32_t> dot_products(const Aligned<int16_t>& a, const Aligned<int16_t>& b, size_t length, int threads);

}  // namespace mlbench
