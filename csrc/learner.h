// Learns rows in order, on any number of threads, with the result that one thread would give.
//
// Threads plan a block of rows against the model as it stands. The plans are then carried out in order; one that an
// earlier row of the block has disturbed is made again first.
#pragma once

#include "centres.h"
#include "resonance.h"

namespace mlbench {

class Learner {
public:
    // `means` may be null. The boxes' type must hold the rows, and be kDouble unless beta is 1.
    Learner(Boxes& boxes, Index& index, Means* means, const Rule& rule, double beta, int threads);

    // Learns some rows from `begin` on, writes their categories, and returns the next row.
    size_t advance(const Matrix& rows, const int32_t* labels, size_t begin, int32_t* categories);

private:
    // What a row will store, in the boxes' type: itself as a new point, or its category's new corners.
    struct Change {
        Aligned<uint8_t> row, lower, upper;
        Code lower_code, upper_code;
        double size;
    };

    void plan(size_t first, size_t count, const int32_t* labels, Resonance& resonance);
    bool holds(size_t i, int32_t label);
    int32_t carry_out(size_t i, int32_t label, bool remember);
    const void* stored_row(size_t i) const;
    void adapt(size_t planned, size_t redone);

    Boxes& boxes_;
    Index& index_;
    Means* means_;
    const double beta_;
    const int threads_;
    const bool narrow_;
    std::vector<Resonance> workers_;
    // By row of the block.
    std::vector<Query> samples_;
    std::vector<Decision> decisions_;
    std::vector<Change> changes_;
    size_t block_, singly_ = 64;  // rows in the next block; rows to learn one at a time before it
    double redone_share_ = 0;
    Tree changed_;  // the categories that have learned in this block
    std::vector<int32_t> changed_ids_;
    std::vector<bool> is_changed_;
};

}  // namespace mlbench
