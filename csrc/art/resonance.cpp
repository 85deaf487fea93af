#include "art/resonance.h"

#include <algorithm>

namespace mlbench {
namespace {

constexpr double kEpsilon = 1e-10;  // match tracking's step
constexpr double kTie = 1e-14;      // matches this close are equal: rounding must not decide a tie with rho

constexpr Candidate kFirst{kInfinity, 0, 0, -1}, kLast{-kInfinity, 0, 0, INT32_MAX};

double baseline_of(const Rule& rule) {
    const bool strict = rule.tracking == Tracking::zero || rule.tracking == Tracking::none;
    return rule.choice.capacity * (1 - rule.rho + (strict ? -kTie : kTie));
}

bool is_searched(const Shortlist& list, const Region& wanted) {
    for (const Region& region : list.other_regions)
        if (!(region.last < wanted.last) && region.max_cost >= wanted.max_cost) return true;
    return false;
}

}  // namespace

Query ShortlistBuilder::start(Shortlist& list, Filter::Classes classes, Candidate after, Region region, size_t most) {
    list_ = &list;
    after_ = after;
    last_ = region.last;
    pivot_ = kFirst;
    first_ = list.own.size();
    most_ = most;
    reach = choice_.reach(last_.choice, region.max_cost);
    return {list.sample, {classes, list.label}, this, most};
}

void ShortlistBuilder::offer(int32_t id, double distance) {
    const double size = items_.sizes()[id], cost = size + distance;
    if (!(cost <= reach.cost)) return;
    const Candidate candidate{choice_(size, distance), cost, distance, id};
    if (!(after_ < candidate) || last_ < candidate) return;
    if (items_.label(id) != list_->label) {
        list_->others.push_back(candidate);
        if (candidate < pivot_ && cost + slack_ < reach.cost)
            reach.cost = list_->other_regions.back().max_cost = cost + slack_;
        return;
    }
    std::vector<Candidate>& own = list_->own;
    if (!most_ || own.size() < first_ + most_) own.emplace_back();  // or else the last one makes way
    size_t place = own.size() - 1;
    for (; place > 0 && candidate < own[place - 1]; --place) own[place] = own[place - 1];
    own[place] = candidate;
    if (!most_ || own.size() < first_ + most_) return;
    last_ = list_->own_regions.back().last = place + 1 == own.size() ? candidate : own.back();
    reach = choice_.reach(last_.choice, reach.cost);
}

Resonance::Resonance(const Index& index, const Rule& rule)
    : search(index),
      index_(index),
      rule_(rule),
      baseline_(baseline_of(rule)),
      builders_(1, ShortlistBuilder(index.items, rule.choice)) {}

// More than the steps of match tracking can add up to, with one step for each category. It is rounded up to a power
// of two, so that a region stays large enough while a few categories are added.
double Resonance::margin() const {
    const uint64_t steps = uint64_t{2} << (64 - __builtin_clzll(index_.items.count() + 2));
    return double(steps) * kEpsilon * rule_.choice.capacity;
}

// The other classes' categories that can decide whether this one passes. A costlier one leaves the limit above its
// cost, except under MT1, where any that passes ends the search.
Region Resonance::rivals_of(const Candidate& candidate) const {
    return {candidate, rule_.tracking == Tracking::stop ? baseline_ : std::min(baseline_, candidate.cost + margin())};
}

// An upper bound on the limit from `at` onwards, which holds even if the list of other classes is incomplete.
double Resonance::limit_bound(const Shortlist& list, const Candidate& at) const {
    double least = kInfinity;
    for (const Candidate& other : list.others)
        if (other < at) least = std::min(least, other.cost);
    if (least == kInfinity) return baseline_;
    return rule_.tracking == Tracking::stop ? -1 : std::min(baseline_, least + margin());
}

// The limit after match tracking by a category's rivals. It is exact if it is below that category's cost.
double Resonance::exact_limit(const Shortlist& list, const Region& rivals) {
    sorted_.clear();
    for (const Candidate& other : list.others)
        if (other < rivals.last && other.cost <= rivals.max_cost) sorted_.push_back(other);
    std::sort(sorted_.begin(), sorted_.end());
    const double capacity = rule_.choice.capacity;
    double limit = baseline_;
    for (const Candidate& other : sorted_) {
        if (other.cost > limit) continue;
        switch (rule_.tracking) {
            case Tracking::plus: limit = other.cost - kEpsilon * capacity; break;
            case Tracking::minus: limit = std::min(baseline_, other.cost + kEpsilon * capacity); break;
            case Tracking::zero: limit = other.cost - kTie * capacity; break;
            default: return -1;
        }
    }
    return limit;
}

void Resonance::add_own_query(Shortlist& list, Candidate after, double max_cost, size_t most) {
    list.own_regions.push_back({kLast, max_cost});
    queries_.push_back(builders_[queries_.size()].start(list, Filter::own, after, {kLast, max_cost}, most));
}

void Resonance::add_query(Shortlist& list, const Gap& gap) {
    if (gap.classes == Filter::own) {
        list.own_regions.resize(gap.own_regions);
        list.own.resize(gap.own);
        return add_own_query(list, gap.at, gap.region.max_cost, 1);
    }
    list.other_regions.push_back(gap.region);
    ShortlistBuilder& builder = builders_[queries_.size()];
    queries_.push_back(builder.start(list, Filter::others, kFirst, gap.region, 0));
    builder.shrink_before(gap.at, 3 * margin());
}

void Resonance::list_own(Shortlist* const* lists, size_t count) {
    while (builders_.size() < count) builders_.emplace_back(index_.items, rule_.choice);
    // Spare candidates lengthen the reach, but save a search when the best is blocked or has changed.
    const size_t most = !search.is_grouped() ? 1 : Sketch::is_narrow(index_.items.width) ? 6 : 3;
    queries_.clear();
    for (size_t i = 0; i < count; ++i) {
        Shortlist& list = *lists[i];
        list.own.clear();
        list.others.clear();
        list.own_regions.clear();
        list.other_regions.clear();
        list.unstable = false;
        add_own_query(list, kFirst, baseline_, most);
    }
    search.run(index_.tree, queries_.data(), count);
}

// Tries the own categories in order, and either sets the winner or returns the search that is needed to go on.
std::optional<Resonance::Gap> Resonance::advance(Shortlist& list) {
    const bool tracks = rule_.tracking != Tracking::none;
    if (list.unstable && tracks && list.other_regions.empty())
        return Gap{Filter::others, list.own.empty() ? kFirst : list.own[0], list.own_regions[0], 0, 0};
    list.winner = kFirst;
    double limit = baseline_;  // an upper bound
    auto next = list.own.begin();
    Candidate after = kFirst;
    for (size_t r = 0; after.id != kLast.id; after = list.own_regions[r++].last) {
        limit = std::min(limit, limit_bound(list, after));
        if (limit < 0) break;
        if (r == list.own_regions.size() || list.own_regions[r].max_cost < limit)
            return Gap{Filter::own, after, {kLast, limit}, r, size_t(next - list.own.begin())};
        for (; next != list.own.end() && !(list.own_regions[r].last < *next); ++next) {
            if (next->cost > limit || next->cost > limit_bound(list, *next)) continue;
            const Region rivals = rivals_of(*next);
            if (tracks && !is_searched(list, rivals)) return Gap{Filter::others, *next, rivals, 0, 0};
            limit = exact_limit(list, rivals);
            if (next->cost <= limit) {
                list.winner = *next;
                return {};
            }
            if (rule_.tracking == Tracking::minus) limit = std::min(baseline_, limit + margin());  // it may rise again
        }
    }
    return {};
}

void Resonance::resolve(Shortlist* const* lists, size_t count) {
    while (builders_.size() < count) builders_.emplace_back(index_.items, rule_.choice);
    waiting_.assign(lists, lists + count);
    for (;;) {
        queries_.clear();
        for (Shortlist* list : waiting_)
            if (const std::optional<Gap> gap = advance(*list)) {
                waiting_[queries_.size()] = list;
                add_query(*list, *gap);
            }
        if (queries_.empty()) return;
        waiting_.resize(queries_.size());
        search.run(index_.tree, queries_.data(), queries_.size());
    }
}

// Lists the changed categories that are tried after one candidate and no later than another, and returns their number.
size_t Resonance::add_changed(Shortlist& list, const Tree& changed, Candidate after, Candidate last) {
    const size_t before = list.own.size() + list.others.size();
    const Filter::Classes classes = list.other_regions.empty() ? Filter::own : Filter::any;
    const Query query = builders_[0].start(list, classes, after, {last, baseline_}, 0);
    search.run(changed, &query, 1);
    return list.own.size() + list.others.size() - before;
}

void Resonance::update(Shortlist& list, const Tree& changed, const std::vector<bool>& is_changed) {
    const size_t before = list.own.size() + list.others.size();
    const auto is_stale = [&](const Candidate& candidate) { return is_changed[candidate.id]; };
    for (std::vector<Candidate>* found : {&list.own, &list.others})
        found->erase(std::remove_if(found->begin(), found->end(), is_stale), found->end());
    bool differs = list.own.size() + list.others.size() < before;

    // What is tried after the winner cannot matter, so a short search up to the likely winner often settles it.
    Candidate searched = kFirst;
    const auto likely = std::lower_bound(list.own.begin(), list.own.end(), list.winner);
    if (list.winner.id >= 0 && likely != list.own.end()) {
        searched = *likely;
        differs |= add_changed(list, changed, kFirst, searched) > 0;
        if (!differs || (!advance(list) && list.winner.id >= 0 && !(searched < list.winner))) return;
    }
    Candidate last = list.own_regions.back().last;
    for (const Region& region : list.other_regions) last = std::max(last, region.last);
    Shortlist* const lists[] = {&list};
    if (add_changed(list, changed, searched, last) || differs) resolve(lists, 1);
}

}  // namespace mlbench
