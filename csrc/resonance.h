// Which category learns a sample: Fuzzy ARTMAP's search with match tracking.
//
// A category's cost is its size plus its distance from the sample, so that its match is 1 - cost / capacity and
// vigilance is a limit on cost. The definition tries every category by falling choice. Only one of the sample's own
// class can learn, so this finds the best of those, then looks only for the other classes' that come before it.
#pragma once

#include "nearest.h"

namespace mlbench {

enum class Tracking { plus, minus, zero, none, stop };  // MT+, MT-, MT0, MT~, MT1

struct Rule {
    Choice choice;
    double rho;
    Tracking tracking;
};

struct Candidate {
    double choice, cost, distance;
    int32_t id;

    // The order in which categories are tried.
    bool operator<(const Candidate& other) const {
        return choice > other.choice || (choice == other.choice && id < other.id);
    }
};

// The outcome for one sample, and what it rests on.
struct Decision {
    int32_t winner;              // -1: the sample becomes a new category
    Candidate last;              // the last one tried of the sample's class; id -1 if there was none
    double limit;                // no category after it passes at a higher cost
    std::vector<int32_t> tried;  // those that took part

    bool changes_a_box() const { return winner < 0 || last.distance > 0; }
};

class Vigilance {
public:
    explicit Vigilance(const Rule& rule);

    bool passes(double cost) const { return cost <= limit_; }
    // A category of another class has passed at this cost.
    void track(double cost);
    // The highest cost that may yet pass, among this many categories.
    double loosest(size_t categories) const;

private:
    Tracking tracking_;
    double capacity_, baseline_, limit_;
};

// Gathers the categories that are tried between two others and cost at most a limit: all, or only the first.
class Between final : public Visitor {
public:
    Between(const Items& items, const Choice& choice) : items_(items), choice_(choice) {}

    Between* reset(Candidate after, Candidate before, double limit, bool all);
    void offer(int32_t id, double distance) override;

    std::vector<Candidate> found;

private:
    const Items& items_;
    const Choice choice_;
    Candidate after_{}, before_{};
    bool all_ = false;
};

class Resonance {
public:
    Resonance(const Index& index, const Rule& rule) : search(index), index_(index), rule_(rule) {}

    // Decides for each sample as if it were the next one learned.
    void decide(const Query* samples, const int32_t* labels, Decision* decisions, size_t count);
    // Whether a category in `changed`, a tree of those that have learned since, might now take part.
    bool disturbed(const Query& sample, int32_t label, const Decision& decision, const Tree& changed);

    Search search;

private:
    // One sample's way through the categories.
    struct Walk {
        Vigilance vigilance;
        Between between;
        Candidate own;
    };

    void reserve(size_t count);
    void meet_rivals(Walk& walk, Decision& decision) const;

    const Index& index_;
    const Rule rule_;
    std::vector<Walk> walks_;
    std::vector<size_t> open_;
    std::vector<Ask> asks_;
};

}  // namespace mlbench
