#include "resonance.h"

#include <algorithm>

namespace mlbench {
namespace {

constexpr double kEpsilon = 1e-10;  // match tracking's step
constexpr double kTie = 1e-14;      // matches this close are equal: rounding must not decide a tie with rho

constexpr Candidate kFirst{kInfinity, 0, 0, -1}, kLast{-kInfinity, 0, 0, INT32_MAX};

class Vigilance {
public:
    explicit Vigilance(const Rule& rule) : tracking_(rule.tracking), capacity_(rule.choice.capacity) {
        const bool strict = tracking_ == Tracking::zero || tracking_ == Tracking::none;
        limit_ = baseline_ = capacity_ * (1 - rule.rho + (strict ? -kTie : kTie));
    }

    bool passes(double cost) const { return cost <= limit_; }

    // A category of another class has passed at this cost.
    void track(double cost) {
        if (tracking_ == Tracking::plus) limit_ = cost - kEpsilon * capacity_;
        if (tracking_ == Tracking::minus) limit_ = std::min(baseline_, cost + kEpsilon * capacity_);
        if (tracking_ == Tracking::zero) limit_ = cost - kTie * capacity_;
        if (tracking_ == Tracking::stop) limit_ = -1;
    }

    // The highest cost that may yet pass. Under MT- each category can loosen the limit by a step.
    double loosest(size_t categories) const {
        if (tracking_ != Tracking::minus) return limit_;
        return std::min(baseline_, limit_ + (categories + 1e4) * 2 * kEpsilon * capacity_);
    }

private:
    Tracking tracking_;
    double capacity_, baseline_, limit_;
};

// Gathers the categories that are tried between two others and cost at most `limit`: all, or only the first.
class Between final : public Visitor {
public:
    Between(const Items& items, const Choice& choice, Candidate after, Candidate before, double limit, bool all,
            std::vector<Candidate>& found)
        : sizes_(items.sizes()), choice_(choice), after_(after), before_(before), all_(all), found_(found) {
        found.clear();
        reach = choice.reach(before.choice, limit);
    }

    void offer(int32_t id, double distance) override {
        const double cost = sizes_[id] + distance;
        if (!(cost <= reach.cost)) return;
        const Candidate candidate{choice_(sizes_[id], distance), cost, distance, id};
        if (!(after_ < candidate && candidate < before_)) return;
        if (!all_) {
            found_.clear();
            before_ = candidate;
            reach = choice_.reach(candidate.choice, reach.cost);
        }
        found_.push_back(candidate);
    }

private:
    const double* sizes_;
    const Choice& choice_;
    Candidate after_, before_;
    bool all_;
    std::vector<Candidate>& found_;
};

}  // namespace

void Resonance::decide(const Query& sample, int32_t label, Decision& decision) {
    Vigilance vigilance(rule_);
    decision.winner = -1;
    decision.last = kFirst;
    decision.tried.clear();
    while ((decision.limit = vigilance.loosest(index_.items.count())) >= 0) {
        Between best_own(index_.items, rule_.choice, decision.last, kLast, decision.limit, false, found_);
        search.run(index_.tree, sample, {Filter::own, label}, best_own);
        if (found_.empty()) return;
        const Candidate own = found_[0];

        if (rule_.tracking != Tracking::none) {
            Between rivals(index_.items, rule_.choice, decision.last, own, decision.limit, true, found_);
            search.run(index_.tree, sample, {Filter::others, label}, rivals);
            // Taking the first that passes, again and again, is the sorted walk without the sort.
            while (!found_.empty()) {
                const auto next = std::min_element(found_.begin(), found_.end());
                if (vigilance.passes(next->cost)) {
                    vigilance.track(next->cost);
                    decision.tried.push_back(next->id);
                }
                next->cost = kInfinity;
                const double limit = vigilance.loosest(index_.items.count());
                found_.erase(std::remove_if(found_.begin(), found_.end(), [&](const Candidate& c) { return c.cost > limit; }),
                             found_.end());
            }
        }
        decision.last = own;
        decision.tried.push_back(own.id);
        if (vigilance.passes(own.cost)) {
            decision.winner = own.id;
            return;
        }
    }
}

bool Resonance::disturbed(const Query& sample, int32_t label, const Decision& decision, const Tree& changed) {
    if (decision.last.id >= 0) {
        Between earlier(index_.items, rule_.choice, kFirst, decision.last, Vigilance(rule_).loosest(0), false, found_);
        search.run(changed, sample, {}, earlier);
        if (!found_.empty()) return true;
    }
    if (decision.winner >= 0 || decision.limit < 0) return false;
    Between later(index_.items, rule_.choice, decision.last, kLast, decision.limit, false, found_);
    search.run(changed, sample, {Filter::own, label}, later);
    return !found_.empty();
}

}  // namespace mlbench
