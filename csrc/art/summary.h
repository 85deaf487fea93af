// The first step of PrototypeARTMAP and KernelARTMAP: Fuzzy ARTMAP without match tracking, on boxes of bytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mlbench {

// Labelled boxes, as two arrays of count rows and width columns. A training row is a box of size 0.
struct ByteBoxes {
    const uint8_t *lower, *upper;
    const int32_t* labels;
    size_t count, width;
};

// Each box, in order, joins the category of its label with the largest choice among those whose union with it has
// a size of at most `limit` (vigilance), or else founds a category.
// Writes each box's founder, and each founder's grown corners; the other rows of `lower` and `upper` are not set.
void summarise(const ByteBoxes& boxes, int64_t limit, int threads, int32_t* founders, uint8_t* lower, uint8_t* upper);

// For every step-th box, the size of its smallest union with another of its label, or -1 if it is alone.
void smallest_unions(const ByteBoxes& boxes, size_t step, int threads, int64_t* sizes);

}  // namespace mlbench
