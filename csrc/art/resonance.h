// Which category learns a sample: Fuzzy ARTMAP's search with match tracking.
//
// A category's cost is its size plus its distance from the sample, so that its match is 1 - cost / capacity and
// vigilance is a limit on cost. The definition tries every category by falling choice. Only one of the sample's own
// class can learn, so this lists the best few of those, then only the other classes' that come before them.
#pragma once

#include "search/top_k.h"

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

// For one sample: every category that passes vigilance and is tried no later than `last`, in no order.
struct Shortlist {
    const EncodedRow* sample = nullptr;
    int32_t label = 0;
    std::vector<Candidate> candidates;
    Candidate last{};
    bool has_others = false;  // false: only the sample's own class was searched
};

// Adds to a shortlist the categories after a given one that cost at most a limit.
class ShortlistBuilder final : public Visitor {
public:
    ShortlistBuilder(const Items& items, const Choice& choice) : items_(items), choice_(choice) {}

    // Unless `most` is 0, the list keeps only its first so many, and `last` moves up to match.
    ShortlistBuilder* reset(Shortlist& list, Candidate after, double limit, size_t most);
    void offer(int32_t id, double distance) override;

private:
    const Items& items_;
    const Choice choice_;
    Shortlist* list_ = nullptr;
    Candidate after_{};
    size_t most_ = 0;
};

class Resonance {
public:
    Resonance(const Index& index, const Rule& rule);

    // Starts each list with the first `most` categories of its sample's class.
    void list_own(Shortlist* const* lists, size_t count, size_t most);
    // Adds those of other classes. A list that is still empty can do without, until it is updated.
    void list_others(Shortlist* const* lists, size_t count);
    // Brings a list up to date. `changed` is a tree of the categories that have learned since it was made.
    void update(Shortlist& list, const Tree& changed, const std::vector<bool>& is_changed);
    // The category that learns the sample; id -1 for a new one. Searches on past the list if it has to.
    Candidate decide(const Shortlist& list);

    // The highest cost that passes before any match tracking.
    double baseline() const { return baseline_; }

    Search search;

private:
    void extend(Shortlist* const* lists, size_t count, Candidate after, double limit, size_t most_own);
    double track_match(double limit, double cost) const;
    double max_limit(double limit) const;

    const Index& index_;
    const Rule rule_;
    const double baseline_;
    std::vector<ShortlistBuilder> builders_;
    std::vector<Query> queries_;
    Shortlist rest_;
};

}  // namespace mlbench
