// The exact search that every model uses: it offers a visitor every item within reach of a query, and skips most of the
// rest.
#pragma once

#include "index/index.h"

namespace mlbench {

// A row with its codes.
struct EncodedRow {
    Code code;
    std::vector<double> values;  // zero-padded; not filled where `bytes`
    bool bytes = false;          // the row and the items are both bytes, so the full code is exact
};

// Each feature's range, for clipping queries.
struct Range {
    std::vector<double> low, high;
};

struct Filter {
    enum Classes { any, own, others } classes = any;
    int32_t label = 0;

    bool admits(int32_t other) const { return classes == any || (other == label) == (classes == own); }
};

// The search radius, which depends on the size of the box. For the Euclidean norm only `base` counts.
using Reach = Limits<double>;

class Visitor {
public:
    // Called for at least every item within reach, in no set order. It may shorten the reach.
    virtual void offer(int32_t id, double distance) = 0;

    Reach reach;

protected:
    ~Visitor() = default;
};

struct Query {
    const EncodedRow* row;
    Filter filter;
    Visitor* visitor;
    size_t k;  // the visitor wants this many of the nearest items, or 0 if it has no such number
};

// Searches an index. Each thread needs its own.
class alignas(64) Search {
public:
    static constexpr size_t kMaxGroup = TileResults::kMaxQueries;

    explicit Search(const Index& index) : index_(index), buffer_(index.items.weights.size()) {}

    // Prepares `count` rows from `first` on, clipped to `range` if there is one.
    void prepare(const Matrix& rows, size_t first, size_t count, EncodedRow* encoded, const Range* range = nullptr);
    // Searches the index's own tree, or another over some of its items.
    void run(const Tree& tree, const Query* queries, size_t count);
    // Looks at every item, reading it once for all the queries. For data on which bounds fail.
    void scan(const Query* queries, size_t count);

    // Queries that visit many tiles go through the tree in groups, so that a tile is fetched once for them all.
    bool is_grouped() const { return !Sketch::is_narrow(index_.items.width) || tiles_per_query_ > 24; }
    // The cost of the searches so far, in units of about one vector comparison. Unlike a time, it has no noise.
    size_t work() const;

    Sketch::Scratch scratch;
    size_t full_checks = 0;  // how many items have got past the coarse and fine bounds

private:
    // A filter that keeps most of what it is given is tried only now and then.
    class Backoff {
    public:
        bool is_due() { return --pause_ < 0; }
        void record(bool useful) {
            failures_ = useful ? failures_ / 2 : failures_ + 1;
            pause_ = failures_ > 8 ? 32 : 0;
        }

    private:
        int64_t failures_ = 0, pause_ = 0;
    };

    struct Pending {
        float distance, size;
        int32_t id;

        bool operator<(const Pending& other) const { return distance < other.distance; }
    };

    // A query's state during a search. Its limits are its reach in the steps of each level, plus slack for rounding.
    struct Cursor : Query {
        size_t number;  // its place in tile_queries_, which has the coarse limits
        Limits<double> full;
        double slack[kLevels];
        float least;                 // the least coarse distance among the items checked at once
        std::vector<float> nearest;  // a max-heap of the k least among those left pending
        size_t tightened;            // the pending items that `tighten` has seen
        int32_t first_leaf;          // visited ahead of the others
        std::vector<Pending> pending;
    };

    void start(const Query* queries, size_t count);
    void update_limits(Cursor& cursor);
    const Limits<float>& coarse_limits(const Cursor& cursor) const { return tile_queries_[cursor.number].limits; }
    uint64_t scan_tile(const Tree& tree, int32_t at, uint64_t active, int32_t key, TileResults& found);
    void visit_best_leaf(const Tree& tree, Cursor& cursor);
    void descend(const Tree& tree, int32_t at, uint64_t active, int32_t key);
    void visit_leaf(Cursor& cursor, const Tree::Node& leaf, uint64_t slots, const float* distances);
    void tighten(Cursor& cursor);
    void drop_out_of_reach(Cursor& cursor) const;
    void flush(Cursor* cursors, size_t count);
    void prefetch_rows(const Corners& corners, const Pending* items, size_t count) const;
    void filter_pending(Cursor& cursor);
    void check_pending(Cursor& cursor);
    template <class Wanted>
    void check_rows(Cursor& cursor, const Pending* items, size_t count, Wanted wanted);
    template <class Id>
    void measure(const Corners& codes, const uint8_t* x, size_t count, Id id, uint32_t* distances) const;
    size_t keep_fine(const Cursor& cursor, Pending* items, size_t count);
    double full_limit(const Cursor& cursor, double size) const {
        return index_.items.norm == Norm::euclidean ? cursor.full.base * cursor.full.base : cursor.full.at(size);
    }
    void check_full(Cursor& cursor, int32_t id);
    void check_each(Cursor& cursor, const int32_t* ids, size_t count);
    void check_exact(Cursor& cursor, int32_t id, uint32_t full_distance);
    double exact_distance(const Cursor& cursor, int32_t id);
    void offer(Cursor& cursor, int32_t id, double distance);
    void scan_euclidean(size_t count);

    const Index& index_;
    std::vector<Cursor> cursors_;
    std::vector<TileQuery> tile_queries_;
    std::vector<double> buffer_;
    uint64_t tightened_ = 0;      // a bit for each query whose reach has shortened
    double tiles_per_query_ = 0;  // a moving average
    bool bounds_fail_ = true;     // for the last group of queries, if there was one
    Backoff screen_backoff_, fine_backoff_;
    size_t tiles_ = 0, fine_checks_ = 0, exact_checks_ = 0;
};

}  // namespace mlbench
