// The one exact search: it offers a visitor every item within reach of a query, and skips most of the rest.
#pragma once

#include "index.h"

namespace mlbench {

// A row made ready for searching.
struct Query {
    Code code;
    std::vector<double> values;  // zero-padded; not filled where `bytes`
    bool bytes = false;          // the row and the items are both bytes, so the full code is exact
};

// Each feature's range, for clipping queries.
struct Range {
    std::vector<double> low, high;
};

struct Filter {
    enum { any, own, others } classes = any;
    int32_t label = 0;

    bool admits(int32_t other) const { return classes == any || (other == label) == (classes == own); }
};

// The distances of interest, by the size of the box. For the Euclidean norm only `base` counts, as a radius.
using Reach = Limits<double>;

class Visitor {
public:
    // Called for at least every item within reach, in no set order. It may shorten the reach.
    virtual void offer(int32_t id, double distance) = 0;

    Reach reach;

protected:
    ~Visitor() = default;
};

// One thread's means of searching an index.
class alignas(64) Search {
public:
    explicit Search(const Index& index) : index_(index), buffer_(index.items.weights.size()) {}

    // Prepares up to Sketch::kBatch rows, clipped to `range` if there is one.
    void prepare(const Row* rows, Query* const* queries, size_t count, const Range* range = nullptr);
    // Searches the index's own tree, or another over some of its items.
    void run(const Tree& tree, const Query& query, Filter filter, Visitor& visitor);
    // Looks at every item for many queries at once, reading each item once. For data on which bounds fail.
    void scan(const Query* queries, const Filter* filters, Visitor* const* visitors, size_t count);

    Sketch::Scratch scratch;
    size_t full_checks = 0;  // how many items have got past the coarse and fine bounds

private:
    struct Pending {
        float distance, size;
        int32_t id;
    };

    void aim(const Query& query, Visitor& visitor);
    void update_limits();
    void descend(int32_t at, bool filtered);
    void flush();
    bool passes_fine(const Pending& item) const;
    void check_full(int32_t id);
    void settle(int32_t id, uint32_t full_distance);
    void offer_exact(int32_t id);
    void scan_euclidean(const Query* queries, const Filter* filters, Visitor* const* visitors, size_t count);

    const Index& index_;
    const Tree* tree_ = nullptr;
    const Query* query_ = nullptr;
    Visitor* visitor_ = nullptr;
    Filter filter_;
    // The reach in steps of each level, over sizes in coarse steps, with room for rounding.
    Limits<float> coarse_;
    Limits<double> full_;
    double slack_[kLevels] = {};
    float nearest_ = 0;
    int fine_credit_ = 0;
    std::vector<Pending> pending_;
    std::vector<double> buffer_;
};

}  // namespace mlbench
