// A set of categories that vote on a row's class, and that learns from each label how to weigh them.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "art/stream_kernels.h"
#include "storage/rows.h"

namespace mlbench::stream {

constexpr size_t kMaxVoters = 16;

// One memory's vote on one row, best voter first. The weights add up to one.
struct Vote {
    size_t count = 0;
    std::array<size_t, kMaxVoters> ids;
    std::array<int32_t, kMaxVoters> labels;
    std::array<double, kMaxVoters> distances, weights;

    double share(int32_t label) const {
        double sum = 0;
        for (size_t i = 0; i < count; ++i) sum += labels[i] == label ? weights[i] : 0;
        return sum;
    }
};

// Room for one thread's work on one row.
struct Scratch {
    Aligned<double> distances, scores;
    std::vector<size_t> candidates;
    std::vector<double> gradient, class_shares;  // the shares are all zero between uses
};

// For each voter, the gradient of the label's log-likelihood by that voter's score.
using Credit = std::array<double, kMaxVoters>;

class Memory {
public:
    Memory(size_t width, size_t capacity, size_t voters, double recency, double by_trust);

    size_t size() const { return labels.size(); }
    double& centre(size_t id, size_t feature) { return centres_[place(id, feature)]; }
    double centre(size_t id, size_t feature) const { return centres_[place(id, feature)]; }
    const std::vector<double>& weights() const { return weights_; }

    // `now` is the number of rows learned so far, plus one.
    void vote(const double* x, double now, Scratch& scratch, Vote& vote) const;
    // One gradient step on the exponents and the features' relevance.
    Credit adapt(const double* x, int32_t label, double now, const Vote& vote, Scratch& scratch);
    // Sets the distance's weights from the relevance. A feature whose inverse scale is 0 is left out.
    void reweigh(const std::vector<double>& inverse_scales);

    // Makes row x the category `id`, which is in use or the next free one.
    void commit(size_t id, const double* x, int32_t label, double now);
    void move(size_t id, const double* x, double rate);
    void resonate(size_t id, const double* x, double now);
    // Tells each category within `radius` of the last row voted on whether it agrees with that row's label.
    // Returns whether any category now counts as contradicted.
    bool judge(double radius, int32_t label, const Scratch& scratch);
    // The category with the least trust * (count / age)^by_use.
    size_t weakest(double now, double by_use, Scratch& scratch) const;

    void resize(size_t count);
    // Recomputes what follows from a category's counts.
    void refresh(size_t id);

    const size_t width, capacity, voters;

    // For each category; see Records for `agreed` and `judged`.
    std::vector<int32_t> labels;
    Aligned<double> learned_at;  // padded to whole blocks
    std::vector<double> counts, agreed, judged;

    std::vector<double> relevance;  // log2 of each feature's importance, at most 0
    double log_sharpness = 2, recency, by_count = 0, by_trust;
    double exponents_square = 0, relevance_square = 0;  // RMSProp's running means
    double fast_loss = 0, slow_loss = 0;                // Brier scores over about 10 and 100 rows

private:
    size_t place(size_t id, size_t feature) const { return (id / kBlock * width + feature) * kBlock + id % kBlock; }
    Scan scan(const double* x, double now, Scratch& scratch) const;
    void adapt_relevance(const double* x, double now, const Vote& vote, const Credit& credit, Scratch& scratch);

    Aligned<double> centres_, log_counts_, log_trust_;
    std::vector<double> shares_, weights_;  // each feature's share of the importance, and that over its scale
};

}  // namespace mlbench::stream
