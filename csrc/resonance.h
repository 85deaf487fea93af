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
};

class Resonance {
public:
    Resonance(const Index& index, const Rule& rule) : search(index), index_(index), rule_(rule) {}

    void decide(const Query& sample, int32_t label, Decision& decision);
    // Whether a category in `changed`, a tree of those that have learned since, might now take part.
    bool disturbed(const Query& sample, int32_t label, const Decision& decision, const Tree& changed);

    Search search;

private:
    const Index& index_;
    const Rule rule_;
    std::vector<Candidate> found_;
};

}  // namespace mlbench
