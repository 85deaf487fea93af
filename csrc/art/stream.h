// Streaming ARTMAP: a short-term and a long-term memory of categories, mixed by their recent accuracy.
// docs/streams.md describes the method, and tests/models/plain_streaming.py has it in NumPy.
#pragma once

#include <string>

#include "art/stream_memory.h"
#include "art/stream_scales.h"

namespace mlbench::stream {

enum Term { kShort, kLong };

// Both memories' votes on a row, and each memory's share of the answer.
struct Ballot {
    Vote votes[2];
    double shares[2];
};

class Model {
public:
    Model(size_t width, size_t max_categories);

    void vote(const double* x, Scratch& scratch, Ballot& ballot) const;
    // Writes a probability for each class, and returns the first of the likeliest; -1 before any row.
    int32_t decide(const Ballot& ballot, double* probabilities) const;
    // `ballot` and `scratch` are as a vote on x has just left them.
    void learn(const double* x, int32_t label, const Ballot& ballot, Scratch& scratch);

    // Class i becomes places[i], of n_classes in all.
    void renumber(const std::vector<int32_t>& places, size_t n_classes);
    // Recomputes all that follows from the stored fields.
    void refresh();

    // Calls visit(name, first, count) on each stored field of numbers, other than the centres and labels.
    template <class Self, class Visit>
    static void fields(Self& self, Visit visit) {
        const auto all = [&](const std::string& name, auto& values) { visit(name, values.data(), values.size()); };
        visit("rows", &self.rows, 1);
        visit("smoothing", &self.smoothing, 1);
        visit("typical_log_distance", &self.typical_log_distance, 1);
        visit("gate_square", &self.gate_square, 1);
        all("gate", self.gate);
        all("seen", self.seen);
        all("window", self.scales.window);
        all("log_scales", self.scales.log_scales);
        all("windows_seen", self.scales.windows_seen);
        for (Term term : {kShort, kLong}) {
            auto& memory = self.memories[term];
            const std::string prefix = prefix_of(term);
            visit(prefix + "learned_at", memory.learned_at.data(), memory.size());
            all(prefix + "counts", memory.counts);
            all(prefix + "agreed", memory.agreed);
            all(prefix + "judged", memory.judged);
            all(prefix + "relevance", memory.relevance);
            visit(prefix + "log_sharpness", &memory.log_sharpness, 1);
            visit(prefix + "recency", &memory.recency, 1);
            visit(prefix + "by_count", &memory.by_count, 1);
            visit(prefix + "by_trust", &memory.by_trust, 1);
            visit(prefix + "exponents_square", &memory.exponents_square, 1);
            visit(prefix + "relevance_square", &memory.relevance_square, 1);
            visit(prefix + "fast_loss", &memory.fast_loss, 1);
            visit(prefix + "slow_loss", &memory.slow_loss, 1);
        }
    }
    static std::string prefix_of(Term term) { return term == kShort ? "short_" : "long_"; }

    const size_t width;
    Memory memories[2];
    Scales scales;
    double rows = 0;
    std::vector<double> seen;  // 1 for each class that a learned row had

private:
    std::array<double, 3> gate_inputs() const;
    void adapt_mixture(int32_t label, const Ballot& ballot);
    void learn_long_term(const double* x, int32_t label, const Vote& vote, const Credit& credit, Scratch& scratch);

    std::array<double, 3> gate{1, 1, 0};  // log2 of the long-term memory's odds = gate . gate_inputs()
    double gate_square = 0;
    double smoothing = 0.5;           // the probability that is spread evenly over the classes seen
    double typical_log_distance = 0;  // from a row to the long-term memory's best voter
    double n_seen_ = 0;
};

}  // namespace mlbench::stream
