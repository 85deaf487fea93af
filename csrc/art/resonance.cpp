#include "art/resonance.h"

#include <algorithm>

namespace mlbench {
namespace {

constexpr double kEpsilon = 1e-10;  // match tracking's step
constexpr double kTie = 1e-14;      // matches this close are equal: rounding must not decide a tie with rho

constexpr Candidate kFirst{kInfinity, 0, 0, -1}, kLast{-kInfinity, 0, 0, INT32_MAX};

template <class Unwanted>
void erase_if(std::vector<Candidate>& items, Unwanted unwanted) {
    items.erase(std::remove_if(items.begin(), items.end(), unwanted), items.end());
}

double baseline_of(const Rule& rule) {
    const bool strict = rule.tracking == Tracking::zero || rule.tracking == Tracking::none;
    return rule.choice.capacity * (1 - rule.rho + (strict ? -kTie : kTie));
}

}  // namespace

ShortlistBuilder* ShortlistBuilder::reset(Shortlist& list, Candidate after, double limit, size_t most) {
    list_ = &list;
    after_ = after;
    most_ = most;
    reach = choice_.reach(list.last.choice, limit);
    return this;
}

void ShortlistBuilder::offer(int32_t id, double distance) {
    const double size = items_.sizes()[id], cost = size + distance;
    if (!(cost <= reach.cost)) return;
    const Candidate candidate{choice_(size, distance), cost, distance, id};
    if (!(after_ < candidate) || list_->last < candidate) return;
    std::vector<Candidate>& found = list_->candidates;
    if (most_ && found.size() == most_)
        *std::max_element(found.begin(), found.end()) = candidate;
    else
        found.push_back(candidate);
    if (found.size() != most_) return;
    list_->last = *std::max_element(found.begin(), found.end());
    reach = choice_.reach(list_->last.choice, reach.cost);
}

Resonance::Resonance(const Index& index, const Rule& rule)
    : search(index),
      index_(index),
      rule_(rule),
      baseline_(baseline_of(rule)),
      builders_(1, ShortlistBuilder(index.items, rule.choice)) {}

// The limit on cost after a category of another class has passed at this cost.
double Resonance::track_match(double limit, double cost) const {
    switch (rule_.tracking) {
        case Tracking::plus: return cost - kEpsilon * rule_.choice.capacity;
        case Tracking::minus: return std::min(baseline_, cost + kEpsilon * rule_.choice.capacity);
        case Tracking::zero: return cost - kTie * rule_.choice.capacity;
        case Tracking::stop: return -1;
        default: return limit;
    }
}

// The highest cost that may yet pass. Under MT- each category can loosen the limit by a step.
double Resonance::max_limit(double limit) const {
    if (rule_.tracking != Tracking::minus) return limit;
    return std::min(baseline_, limit + index_.items.count() * 2 * kEpsilon * rule_.choice.capacity);
}

// Searches the samples' own classes afresh or, if `most_own` is 0, the others.
void Resonance::extend(Shortlist* const* lists, size_t count, Candidate after, double limit, size_t most_own) {
    while (builders_.size() < count) builders_.emplace_back(index_.items, rule_.choice);
    queries_.clear();
    for (size_t i = 0; i < count; ++i) {
        Shortlist& list = *lists[i];
        list.has_others = !most_own;
        if (most_own) {
            list.candidates.clear();
            list.last = kLast;
        }
        queries_.push_back({list.sample,
                            {most_own ? Filter::own : Filter::others, list.label},
                            builders_[i].reset(list, after, limit, most_own)});
    }
    if (most_own || rule_.tracking != Tracking::none) search.run(index_.tree, queries_.data(), count);
}

void Resonance::list_own(Shortlist* const* lists, size_t count, size_t most) {
    extend(lists, count, kFirst, baseline_, most);
}

void Resonance::list_others(Shortlist* const* lists, size_t count) { extend(lists, count, kFirst, baseline_, 0); }

void Resonance::update(Shortlist& list, const Tree& changed, const std::vector<bool>& is_changed) {
    erase_if(list.candidates, [&](const Candidate& candidate) { return is_changed[candidate.id]; });
    const Query query{list.sample,
                      {list.has_others ? Filter::any : Filter::own, list.label},
                      builders_[0].reset(list, kFirst, baseline_, 0)};
    search.run(changed, &query, 1);
    if (list.has_others || list.candidates.empty()) return;
    list.candidates.clear();  // the other classes matter now, so `decide` must start again
    list.last = kFirst;
}

Candidate Resonance::decide(const Shortlist& list) {
    double limit = baseline_;
    rest_ = list;
    // Taking the first that is left, again and again, is the walk in order without the sort.
    for (Shortlist* const rest = &rest_;;) {
        for (std::vector<Candidate>& left = rest->candidates; !left.empty();) {
            const Candidate next = *std::min_element(left.begin(), left.end());
            if (next.cost <= limit) {
                if (index_.items.label(next.id) == list.label) return next;
                limit = track_match(limit, next.cost);
            }
            erase_if(left,
                     [&, most = max_limit(limit)](const Candidate& c) { return c.id == next.id || c.cost > most; });
        }
        const Candidate after = rest->last;
        if (after.id == kLast.id || limit < 0) return kFirst;
        extend(&rest, 1, after, max_limit(limit), 1);
        if (!rest->candidates.empty()) extend(&rest, 1, after, max_limit(limit), 0);
    }
}

}  // namespace mlbench
