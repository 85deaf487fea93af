// Learns rows in order, on any number of threads, with the result that one thread would give.
//
// Threads make a shortlist for each row of a block, against the model as it stands. One thread then takes the rows
// in order, brings each list up to date with the few categories that have changed, and lets the winner learn.
// Meanwhile the others encode the next block.
#pragma once

#include "art/centres.h"
#include "art/resonance.h"

namespace mlbench {

class Learner {
public:
    // `means` may be null. The boxes' type must hold the rows, and be kDouble unless beta is 1.
    Learner(Boxes& boxes, Index& index, Means* means, const Rule& rule, double beta, int threads);
    Learner(const Learner&) = delete;
    ~Learner();

    // Learns some rows from `begin` on, writes their categories, and returns the next row to pass as `begin`.
    size_t advance(const Matrix& rows, const int32_t* labels, size_t begin, int32_t* categories);

private:
    static constexpr int32_t kNew = -1, kNothing = -2;

    // A row's shortlist, and the box that learning it is likely to give.
    struct alignas(64) Plan : Shortlist {
        int32_t likely;  // the category that `corners` are for, kNew or kNothing
        Pair corners;    // lent by the boxes
        double size;
        Code lower_code, upper_code;
        Aligned<float> floats;  // the row, if the boxes are floats

        void expect(const Candidate& best) { likely = best.id < 0 ? kNew : best.distance > 0 ? best.id : kNothing; }
    };

    void plan(const EncodedRow* samples, const int32_t* labels, size_t count, int threads);
    // These two guess at Shortlist::unstable, on which only the speed depends.
    bool has_close_row(size_t n) const;
    bool has_conflict(size_t n) const;
    void precompute(Plan* plans, size_t count, Sketch::Scratch& scratch) const;
    void prefetch_for(const Plan& plan) const;
    void commit(size_t count, int32_t* categories, Resonance& resonance);
    void store(Plan& plan, int32_t id, bool remember);
    const void* row_of(const Plan& plan) const;
    size_t block_size() const;

    Boxes& boxes_;
    Index& index_;
    Means* means_;
    const double beta_;
    const int threads_;
    const bool narrow_;
    std::vector<Resonance> workers_;
    StallGuard stall_guard_;

    std::vector<EncodedRow> samples_, next_samples_;
    size_t ready_ = 0;  // rows in samples_ that are waiting to be learned
    // Plans are sorted by class, so that a thread keeps to the same tiles: plans_[places_[i]] is row i's.
    std::vector<Plan> plans_;
    std::vector<size_t> order_, places_;
    std::vector<Shortlist*> lists_;

    Tree changed_;  // the categories that have learned in this block
    std::vector<int32_t> changed_ids_;
    std::vector<bool> is_changed_;
};

}  // namespace mlbench
