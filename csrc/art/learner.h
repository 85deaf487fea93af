// Learns rows in order, on any number of threads, with the result that one thread would give.
//
// Threads make a shortlist for each row of a block, against the model as it stands, and draft the box that its winner
// would become. One thread then takes the rows in order, brings each list up to date with the categories that have
// changed, and stores the box. Meanwhile the others encode the next block.
//
// That serial commit bounds the gain from threads, and guessing its results in parallel does not shorten it: old boxes
// are mostly full, so a row often joins a category that an earlier row of the same block has made or changed.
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

    // A box and its codes, written ahead of time in rows that the model has lent.
    struct Draft {
        int32_t target = kNothing;  // the category that it is to replace, kNew or kNothing
        double size = 0;
        Pair corners{};
        Index::Codes codes;
    };

    struct alignas(64) Plan : Shortlist {
        Draft draft;
        Aligned<float> floats;  // the row, if the boxes are floats

        int32_t target() const { return winner.id < 0 ? kNew : winner.distance > 0 ? winner.id : kNothing; }
    };

    struct Worker {
        Resonance resonance;
        // Drafts are encoded several at a time.
        Code codes[kBatch];
        Draft* waiting[kBatch / 2];
        size_t count = 0;
    };

    size_t block_size() const;
    int useful_threads(size_t count) const;
    void plan(const int32_t* labels, size_t count, int threads);
    bool is_unstable(size_t n) const;
    void commit(size_t count, int32_t* categories, Worker& worker);
    void prefetch_for(const Plan& plan) const;
    void write_draft(Plan& plan, Worker& worker) const;
    void encode_drafts(Worker& worker) const;
    const void* row_of(const Plan& plan) const;

    Boxes& boxes_;
    Index& index_;
    Means* means_;
    const double beta_;
    const int threads_;
    const bool narrow_;
    std::vector<Worker> workers_;
    StallGuard stall_guard_;
    double change_rate_ = 1;  // the share of recent rows that changed the model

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
