// Which category learns a sample: Fuzzy ARTMAP's search with match tracking.
//
// A category's cost is its size plus its distance from the sample, so that its match is 1 - cost / capacity and
// vigilance is a limit on cost. The definition tries every category by falling choice. But only one of the sample's
// own class can learn, and another class's category can stop it only by coming earlier and costing less. So this
// lists the best few of the own class, and then searches the other classes for just such categories.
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

// The categories that are tried no later than `last` and cost at most `max_cost`.
struct Region {
    Candidate last;
    double max_cost;
};

// What the searches for one sample have found so far.
struct Shortlist {
    const EncodedRow* sample = nullptr;
    int32_t label = 0;
    std::vector<Candidate> own, others;  // by class; each passes the baseline vigilance
    // Where each list is complete. An own region starts where the one before it ends; the others' all start at the top.
    std::vector<Region> own_regions, other_regions;
    // The own list is likely to change, so the other classes should be searched for whatever it may come to hold.
    bool unstable = false;
    Candidate winner{};  // set by Resonance::resolve; id -1 for a new category
};

// Adds to a shortlist the categories of a region that are tried after a given one.
class ShortlistBuilder final : public Visitor {
public:
    ShortlistBuilder(const Items& items, const Choice& choice) : items_(items), choice_(choice) {}

    // Unless `most` is 0, only the first so many are kept, and the list's last own region is cut short to match.
    Query start(Shortlist& list, Filter::Classes classes, Candidate after, Region region, size_t most);
    // For a search of the other classes: once a category is found before `pivot`, those that cost `slack` more than it
    // no longer matter, and the list's last region shrinks to leave them out.
    void shrink_before(Candidate pivot, double slack) { pivot_ = pivot, slack_ = slack; }
    void offer(int32_t id, double distance) override;

private:
    const Items& items_;
    const Choice choice_;
    Shortlist* list_ = nullptr;
    Candidate after_{}, last_{}, pivot_{};
    double slack_ = 0;
    size_t first_ = 0, most_ = 0;
};

class Resonance {
public:
    Resonance(const Index& index, const Rule& rule);

    // Starts each list afresh with the first few categories of its sample's class, in order.
    void list_own(Shortlist* const* lists, size_t count);
    // Finds each list's winner. The searches that this takes are made for all the lists together.
    void resolve(Shortlist* const* lists, size_t count);
    // Brings a list and its winner up to date. `changed` is a tree of the categories that have learned since it was
    // made.
    void update(Shortlist& list, const Tree& changed, const std::vector<bool>& is_changed);

    // The highest cost that passes before any match tracking.
    double baseline() const { return baseline_; }

    Search search;

private:
    // The search that a list needs before its winner is known.
    struct Gap {
        Filter::Classes classes;
        Candidate at;  // where the own categories are to go on, or the one whose rivals are wanted
        Region region;
        size_t own_regions, own;  // how much of the own list still holds
    };

    std::optional<Gap> advance(Shortlist& list);
    void add_query(Shortlist& list, const Gap& gap);
    size_t add_changed(Shortlist& list, const Tree& changed, Candidate after, Candidate last);
    void add_own_query(Shortlist& list, Candidate after, double max_cost, size_t most);
    Region rivals_of(const Candidate& candidate) const;
    double limit_bound(const Shortlist& list, const Candidate& at) const;
    double exact_limit(const Shortlist& list, const Region& rivals);
    double margin() const;

    const Index& index_;
    const Rule rule_;
    const double baseline_;
    std::vector<ShortlistBuilder> builders_;
    std::vector<Query> queries_;
    std::vector<Shortlist*> waiting_;  // the list of each query
    std::vector<Candidate> sorted_;
};

}  // namespace mlbench
