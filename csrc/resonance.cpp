#include "resonance.h"

#include <algorithm>
#include <numeric>

namespace mlbench {
namespace {

constexpr double kEpsilon = 1e-10;  // match tracking's step
constexpr double kTie = 1e-14;      // matches this close are equal: rounding must not decide a tie with rho

constexpr Candidate kFirst{kInfinity, 0, 0, -1}, kLast{-kInfinity, 0, 0, INT32_MAX};

template <class T, class Unwanted>
void erase_if(std::vector<T>& items, Unwanted unwanted) {
    items.erase(std::remove_if(items.begin(), items.end(), unwanted), items.end());
}

}  // namespace

Vigilance::Vigilance(const Rule& rule) : tracking_(rule.tracking), capacity_(rule.choice.capacity) {
    const bool strict = tracking_ == Tracking::zero || tracking_ == Tracking::none;
    limit_ = baseline_ = capacity_ * (1 - rule.rho + (strict ? -kTie : kTie));
}

void Vigilance::track(double cost) {
    if (tracking_ == Tracking::plus) limit_ = cost - kEpsilon * capacity_;
    if (tracking_ == Tracking::minus) limit_ = std::min(baseline_, cost + kEpsilon * capacity_);
    if (tracking_ == Tracking::zero) limit_ = cost - kTie * capacity_;
    if (tracking_ == Tracking::stop) limit_ = -1;
}

double Vigilance::loosest(size_t categories) const {
    if (tracking_ != Tracking::minus) return limit_;
    return std::min(baseline_, limit_ + (categories + 1) * 2 * kEpsilon * capacity_);  // each can loosen it by a step
}

Between* Between::reset(Candidate after, Candidate before, double limit, bool all) {
    after_ = after;
    before_ = before;
    all_ = all;
    found.clear();
    reach = choice_.reach(before.choice, limit);
    return this;
}

void Between::offer(int32_t id, double distance) {
    const double size = items_.sizes()[id], cost = size + distance;
    if (!(cost <= reach.cost)) return;
    const Candidate candidate{choice_(size, distance), cost, distance, id};
    if (!(after_ < candidate && candidate < before_)) return;
    if (!all_) reset(after_, candidate, reach.cost, false);
    found.push_back(candidate);
}

void Resonance::reserve(size_t count) {
    while (walks_.size() < count) walks_.push_back({Vigilance(rule_), Between(index_.items, rule_.choice), kFirst});
}

// Taking the first that passes, again and again, is the walk in order without the sort.
void Resonance::meet_rivals(Walk& walk, Decision& decision) const {
    for (std::vector<Candidate>& rivals = walk.between.found; !rivals.empty();) {
        const auto next = std::min_element(rivals.begin(), rivals.end());
        if (walk.vigilance.passes(next->cost)) {
            walk.vigilance.track(next->cost);
            decision.tried.push_back(next->id);
        }
        next->cost = kInfinity;
        const double limit = walk.vigilance.loosest(index_.items.count());
        erase_if(rivals, [&](const Candidate& rival) { return rival.cost > limit; });
    }
}

void Resonance::decide(const Query* samples, const int32_t* labels, Decision* decisions, size_t count) {
    reserve(count);
    open_.resize(count);
    std::iota(open_.begin(), open_.end(), 0);
    for (size_t i : open_) {
        walks_[i].vigilance = Vigilance(rule_);
        decisions[i].winner = -1;
        decisions[i].last = kFirst;
        decisions[i].limit = walks_[i].vigilance.loosest(0);
        decisions[i].tried.clear();
    }
    while (!open_.empty()) {
        asks_.clear();
        for (size_t i : open_)
            asks_.push_back({&samples[i], {Filter::own, labels[i]},
                             walks_[i].between.reset(decisions[i].last, kLast, decisions[i].limit, false)});
        search.run(index_.tree, asks_.data(), asks_.size());
        erase_if(open_, [&](size_t i) { return walks_[i].between.found.empty(); });

        asks_.clear();
        for (size_t i : open_) {
            Walk& walk = walks_[i];
            walk.own = walk.between.found[0];
            asks_.push_back({&samples[i], {Filter::others, labels[i]},
                             walk.between.reset(decisions[i].last, walk.own, decisions[i].limit, true)});
        }
        if (rule_.tracking != Tracking::none) search.run(index_.tree, asks_.data(), asks_.size());

        for (size_t i : open_) {
            Walk& walk = walks_[i];
            Decision& decision = decisions[i];
            meet_rivals(walk, decision);
            decision.last = walk.own;
            decision.tried.push_back(walk.own.id);
            decision.limit = walk.vigilance.loosest(index_.items.count());
            if (walk.vigilance.passes(walk.own.cost)) decision.winner = walk.own.id;
        }
        erase_if(open_, [&](size_t i) { return decisions[i].winner >= 0 || decisions[i].limit < 0; });
    }
}

bool Resonance::disturbed(const Query& sample, int32_t label, const Decision& decision, const Tree& changed) {
    reserve(1);
    const auto any = [&](Filter filter, Candidate after, Candidate before, double limit) {
        const Ask ask{&sample, filter, walks_[0].between.reset(after, before, limit, false)};
        search.run(changed, &ask, 1);
        return !walks_[0].between.found.empty();
    };
    const double baseline = Vigilance(rule_).loosest(0);
    if (decision.last.id >= 0 && any({}, kFirst, decision.last, baseline)) return true;
    if (decision.winner >= 0 || decision.limit < 0) return false;
    // Under MT- the new categories may loosen the limit further than it allows for.
    return any({Filter::own, label}, decision.last, kLast, rule_.tracking == Tracking::minus ? baseline : decision.limit);
}

}  // namespace mlbench
