#include "art/stream_memory.h"

#include <algorithm>
#include <utility>

#include "art/stream_math.h"

namespace mlbench::stream {
namespace {

constexpr double kExponentRate = 0.01, kRelevanceRate = 0.015;
constexpr double kRelevanceDecay = 1e-4, kMinRelevance = -9;  // so that an ignored feature can come back
constexpr double kLikelihoodFloor = 0.02;                     // limits the pull of a wrong label
constexpr double kMaxCount = 50;                              // so that an old category can still move
constexpr double kContradicted = -1.8;                        // the log2 of a trust of about 0.3

}  // namespace

Memory::Memory(size_t width, size_t capacity, size_t voters, double recency, double by_trust)
    : width(width),
      capacity(capacity),
      voters(voters),
      relevance(width),
      recency(recency),
      by_trust(by_trust),
      shares_(width),
      weights_(width) {}

Scan Memory::scan(const double* x, double now, Scratch& scratch) const {
    const size_t padded = learned_at.size();
    if (scratch.scores.size() < padded) {
        scratch.distances.resize(padded);
        scratch.candidates.resize(padded + 1);
        scratch.scores.resize(padded);
    }
    return {x,
            weights_.data(),
            centres_.data(),
            learned_at.data(),
            log_counts_.data(),
            log_trust_.data(),
            width,
            padded / kBlock,
            now,
            rough_exp2(log_sharpness),
            recency,
            by_count,
            by_trust};
}

void Memory::vote(const double* x, double now, Scratch& scratch, Vote& vote) const {
    const Scan all = scan(x, now, scratch);
    const Workspace space{scratch.distances.data(), scratch.scores.data(), scratch.candidates.data()};
    const size_t count = vote.count = stream_kernels().best(all, size(), voters, space, vote.ids.data());
    double total = 0;
    for (size_t i = 0; i < count; ++i) {
        vote.labels[i] = labels[vote.ids[i]];
        vote.distances[i] = space.distances[vote.ids[i]];
        total += vote.weights[i] = rough_exp2(space.scores[vote.ids[i]] - space.scores[vote.ids[0]]);
    }
    for (size_t i = 0; i < count; ++i) vote.weights[i] /= total;
}

Credit Memory::adapt(const double* x, int32_t label, double now, const Vote& vote, Scratch& scratch) {
    const double right = vote.share(label), sharpness = rough_exp2(log_sharpness);
    Credit credit{};
    double loss = 1 - 2 * right, gradient[4] = {};
    for (size_t i = 0; i < vote.count; ++i) {
        const size_t id = vote.ids[i];
        credit[i] = vote.weights[i] * ((vote.labels[i] == label) - right) / (right + kLikelihoodFloor);
        gradient[0] -= credit[i] * 0.7 * sharpness * rough_log2(vote.distances[i]);
        gradient[1] -= credit[i] * rough_log2(now - learned_at[id]);
        gradient[2] += credit[i] * log_counts_[id];
        gradient[3] += credit[i] * log_trust_[id];
        scratch.class_shares[vote.labels[i]] += vote.weights[i];
    }
    for (size_t i = 0; i < vote.count; ++i) {  // the Brier score has each class's share squared, once
        const double share = std::exchange(scratch.class_shares[vote.labels[i]], 0.0);
        loss += share * share;
    }
    fast_loss += 0.1 * (loss - fast_loss);
    slow_loss += 0.01 * (loss - slow_loss);
    adapt_relevance(x, now, vote, credit, scratch);

    double square = 0;
    for (double part : gradient) square += part * part / 4;
    const double step = step_size(kExponentRate, square, exponents_square, now);
    log_sharpness = std::clamp(log_sharpness + step * gradient[0], -1.0, 5.0);
    recency = std::clamp(recency + step * gradient[1], 0.0, 8.0);
    by_count = std::clamp(by_count + step * gradient[2], -2.0, 2.0);
    by_trust = std::clamp(by_trust + step * gradient[3], 0.0, 8.0);
    return credit;
}

void Memory::adapt_relevance(const double* x, double now, const Vote& vote, const Credit& credit, Scratch& scratch) {
    std::vector<double>& gradient = scratch.gradient;
    gradient.assign(width, 0);
    const double sharpness = rough_exp2(log_sharpness);
    for (size_t i = 0; i < vote.count; ++i) {
        const double pull = credit[i] * sharpness / vote.distances[i], *at = &centre(vote.ids[i], 0);
        for (size_t f = 0; f < width; ++f) gradient[f] -= pull * weights_[f] * std::fabs(x[f] - at[f * kBlock]);
    }
    double total = 0, square = 0, used = 0, highest = -kMaxMagnitude;
    for (double part : gradient) total += part;
    for (size_t f = 0; f < width; ++f) {
        gradient[f] -= total * shares_[f];  // the shares add up to one, so that one's gain is the others' loss
        square += gradient[f] * gradient[f];
        used += shares_[f] > 0;
    }
    if (used == 0) return;
    const double step = step_size(kRelevanceRate, square / used, relevance_square, now);
    for (size_t f = 0; f < width; ++f)
        if (shares_[f] > 0) highest = std::max(highest, relevance[f] += step * gradient[f]);
    for (size_t f = 0; f < width; ++f)
        if (shares_[f] > 0) relevance[f] = std::max((relevance[f] - highest) * (1 - kRelevanceDecay), kMinRelevance);
}

void Memory::reweigh(const std::vector<double>& inverse_scales) {
    double total = 0;
    for (size_t f = 0; f < width; ++f) total += shares_[f] = inverse_scales[f] > 0 ? rough_exp2(relevance[f]) : 0;
    for (size_t f = 0; f < width; ++f) {
        shares_[f] /= total > 0 ? total : 1;
        weights_[f] = shares_[f] * inverse_scales[f];
    }
}

void Memory::resize(size_t count) {
    const size_t padded = (count + kBlock - 1) / kBlock * kBlock;
    centres_.resize(padded * width, 0);
    for (auto* values : {&log_counts_, &log_trust_, &learned_at}) values->resize(padded, 0);
    for (auto* values : {&counts, &agreed, &judged}) values->resize(count);
    labels.resize(count);
}

void Memory::refresh(size_t id) {
    log_counts_[id] = rough_log2(counts[id]);
    log_trust_[id] = log_trust_of(agreed[id], judged[id]);
}

void Memory::commit(size_t id, const double* x, int32_t label, double now) {
    if (id == size()) resize(id + 1);
    for (size_t f = 0; f < width; ++f) centre(id, f) = x[f];
    labels[id] = label, learned_at[id] = now, counts[id] = 1, agreed[id] = judged[id] = 0;
    refresh(id);
}

void Memory::move(size_t id, const double* x, double rate) {
    double* at = &centre(id, 0);
    for (size_t f = 0; f < width; ++f, at += kBlock)
        *at = std::max(-kMaxMagnitude, std::min(kMaxMagnitude, *at + rate * (x[f] - *at)));
}

void Memory::resonate(size_t id, const double* x, double now) {
    counts[id] = std::min(counts[id] + 1, kMaxCount);
    learned_at[id] = now;
    move(id, x, 1 / counts[id]);
    refresh(id);
}

bool Memory::judge(double radius, int32_t label, const Scratch& scratch) {
    const Records records{labels.data(), agreed.data(), judged.data(), log_trust_.data(), size()};
    return stream_kernels().judge(records, scratch.distances.data(), radius, label, kContradicted);
}

size_t Memory::weakest(double now, double by_use, Scratch& scratch) const {
    const Scan all = scan(nullptr, now, scratch);
    return stream_kernels().weakest(all, size(), by_use, scratch.scores.data());
}

}  // namespace mlbench::stream
