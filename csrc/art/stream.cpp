#include "art/stream.h"

#include <numeric>

namespace mlbench::stream {
namespace {

constexpr double kVigilance = 4;  // a category over 2^4 times the typical distance from a row does not learn it
constexpr size_t kSearched = 3;   // match tracking gives up after this many voters
constexpr double kMoveRate = 0.15, kGateRate = 0.01;

size_t short_capacity(size_t max_categories) { return std::clamp<size_t>(max_categories / 8, 1, 128); }

}  // namespace

Model::Model(size_t width, size_t max_categories)
    : width(width),
      memories{Memory(width, short_capacity(max_categories), 8, 0.5, 0),
               Memory(width, max_categories - short_capacity(max_categories), kMaxVoters, 0, 1)},
      scales(width) {}

std::array<double, 3> Model::gate_inputs() const {
    return {4 * (memories[kShort].fast_loss - memories[kLong].fast_loss),
            16 * (memories[kShort].slow_loss - memories[kLong].slow_loss), 1};
}

void Model::vote(const double* x, Scratch& scratch, Ballot& ballot) const {
    for (Term term : {kShort, kLong}) memories[term].vote(x, rows + 1, scratch, ballot.votes[term]);
    const double log_odds = std::inner_product(gate.begin(), gate.end(), gate_inputs().begin(), 0.0);
    ballot.shares[kShort] = 1 / (1 + rough_exp2(std::clamp(log_odds, -30.0, 30.0)));
    ballot.shares[kLong] = 1 - ballot.shares[kShort];
}

int32_t Model::decide(const Ballot& ballot, double* probabilities) const {
    const size_t n_classes = seen.size();
    std::fill_n(probabilities, n_classes, 0);
    if (n_seen_ == 0) return -1;
    for (Term term : {kShort, kLong}) {
        const Vote& vote = ballot.votes[term];
        for (size_t i = 0; i < vote.count; ++i) probabilities[vote.labels[i]] += ballot.shares[term] * vote.weights[i];
    }
    const double even = smoothing / n_seen_;
    for (size_t c = 0; c < n_classes; ++c)
        probabilities[c] = std::min(1.0, (1 - smoothing) * probabilities[c] + seen[c] * even);
    return int32_t(std::max_element(probabilities, probabilities + n_classes) - probabilities);
}

void Model::learn(const double* x, int32_t label, const Ballot& ballot, Scratch& scratch) {
    const double now = rows + 1;
    Memory& recent = memories[kShort];
    Credit credit{};
    if (rows > 0) {
        scratch.class_shares.resize(seen.size());
        adapt_mixture(label, ballot);
        recent.adapt(x, label, now, ballot.votes[kShort], scratch);
        credit = memories[kLong].adapt(x, label, now, ballot.votes[kLong], scratch);
    }
    recent.commit(uint64_t(rows) % recent.capacity, x, label, now);
    learn_long_term(x, label, ballot.votes[kLong], credit, scratch);
    n_seen_ += 1 - seen[label];
    seen[label] = 1;
    rows = now;
    scales.add(x, uint64_t(rows));
    for (Memory& memory : memories) memory.reweigh(scales.inverse);
}

void Model::adapt_mixture(int32_t label, const Ballot& ballot) {
    const double by_short = ballot.votes[kShort].share(label), by_long = ballot.votes[kLong].share(label);
    const double right = ballot.shares[kShort] * by_short + ballot.shares[kLong] * by_long;
    const double slope = ballot.shares[kLong] * (by_long - right) / (right + 0.05);
    const std::array<double, 3> inputs = gate_inputs();
    const double square = slope * slope * std::inner_product(inputs.begin(), inputs.end(), inputs.begin(), 0.0) / 3;
    const double step = step_size(kGateRate, square, gate_square, rows + 1);
    for (size_t i = 0; i < gate.size(); ++i)
        gate[i] = std::clamp(gate[i] + step * slope * inputs[i], i < 2 ? 0.0 : -8.0, 8.0);

    // Online expectation-maximisation of the even part's weight.
    const double even = smoothing / n_seen_;
    average_in(smoothing, even / (even + (1 - smoothing) * right), rows + 2, 0.005);
    smoothing = std::clamp(smoothing, 1e-3, 0.9);
}

void Model::learn_long_term(const double* x, int32_t label, const Vote& vote, const Credit& credit, Scratch& scratch) {
    Memory& memory = memories[kLong];
    const double now = rows + 1, reach = rough_exp2(typical_log_distance + kVigilance);
    size_t resonant = vote.count;
    double mean_distance = 0;
    for (size_t i = 0; i < vote.count; ++i) {
        mean_distance += vote.weights[i] * vote.distances[i];
        if (vote.distances[i] > reach) continue;
        memory.move(vote.ids[i], x, kMoveRate * credit[i]);
        if (vote.labels[i] == label && i < kSearched) resonant = std::min(resonant, i);
    }
    if (vote.count > 0) average_in(typical_log_distance, rough_log2(std::min(vote.distances[0], reach)), rows, 0.01);
    // Not only the voters are judged: a category that has lost its vote would otherwise keep its place for ever.
    const bool has_contradicted = memory.judge(std::min(1.01 * mean_distance, reach), label, scratch);

    if (memory.size() < memory.capacity)
        memory.commit(memory.size(), x, label, now);
    else if (has_contradicted)
        memory.commit(memory.weakest(now, 0, scratch), x, label, now);
    else if (resonant < vote.count)
        memory.resonate(vote.ids[resonant], x, now);
    else
        memory.commit(memory.weakest(now, 0.25, scratch), x, label, now);
}

void Model::renumber(const std::vector<int32_t>& places, size_t n_classes) {
    std::vector<double> moved(n_classes);
    for (size_t c = 0; c < places.size(); ++c) moved[places[c]] = seen[c];
    seen = std::move(moved);
    for (Memory& memory : memories)
        for (int32_t& label : memory.labels) label = places[label];
}

void Model::refresh() {
    n_seen_ = std::accumulate(seen.begin(), seen.end(), 0.0);
    scales.refresh();
    for (Memory& memory : memories) {
        memory.reweigh(scales.inverse);
        for (size_t id = 0; id < memory.size(); ++id) memory.refresh(id);
    }
}

}  // namespace mlbench::stream
