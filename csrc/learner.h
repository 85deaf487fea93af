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
    struct alignas(64) Plan {
        Query sample;
        Decision decision;
        // The corners to store, in the boxes' type, with their codes and size. A new point has only `row`.
        Aligned<uint8_t> row, lower, upper;
        Code lower_code, upper_code;
        double size;

        bool changes() const { return decision.winner < 0 || decision.last.distance > 0; }
    };

    void prepare(Row row, Plan& plan, Resonance& resonance) const;
    void decide(int32_t label, Plan& plan, Resonance& resonance) const;
    bool holds(int32_t label, const Plan& plan);
    int32_t carry_out(int32_t label, const Plan& plan, bool remember);
    const void* stored_row(const Plan& plan) const;
    void adapt(size_t planned, size_t redone);

    Boxes& boxes_;
    Index& index_;
    Means* means_;
    const double beta_;
    const int threads_;
    std::vector<Resonance> workers_;
    std::vector<Plan> plans_;
    size_t block_, alone_ = 0;  // rows in the next block; rows to learn on one thread before it
    double redone_share_ = 0;
    Tree changed_;  // the categories that have learned in this block
    std::vector<int32_t> changed_ids_;
    std::vector<bool> is_changed_;
};

}  // namespace mlbench
