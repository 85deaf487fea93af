// The one exact search: it offers a visitor every item within reach of a query, and skips most of the rest.
#pragma once

#include "index/index.h"

namespace mlbench {

// A row made ready for searching.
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
    enum { any, own, others } classes = any;
    int32_t label = 0;

    bool admits(int32_t other) const { return classes == any || (other == label) == (classes == own); }
};

// The distances of interest, by the size of the box. For the Euclidean norm only `base` counts, as a radius.
using Reach = Limits<double>;

class Visitor {
public:
    // Called for at least every item within reach, in no set order. It may lower the reach's base.
    virtual void offer(int32_t id, double distance) = 0;

    Reach reach;

protected:
    ~Visitor() = default;
};

struct Query {
    const EncodedRow* row;
    Filter filter;
    Visitor* visitor;
};

// One thread's means of searching an index.
class alignas(64) Search {
public:
    // Wide queries go through the tree this many group, so that a tile is fetched once for them all.
    static constexpr size_t kMaxGroup = 32;

    explicit Search(const Index& index) : index_(index), buffer_(index.items.weights.size()) {}

    // Prepares `count` rows from `first` on, clipped to `range` if there is one.
    void prepare(const Matrix& rows, size_t first, size_t count, EncodedRow* encoded, const Range* range = nullptr);
    // Searches the index's own tree, or another over some of its items.
    void run(const Tree& tree, const Query* queries, size_t count);
    // Looks at every item, reading it once for all the queries. For data on which bounds fail.
    void scan(const Query* queries, size_t count);

    // The cost of the searches so far, in units of about one vector comparison. Unlike a time, it has no noise.
    size_t work() const;

    Sketch::Scratch scratch;
    size_t full_checks = 0;  // how many items have got past the coarse and fine bounds

private:
    struct Pending {
        float distance, size;
        int32_t id;
    };

    // A query under way, with its reach in steps of each level and room for rounding.
    struct Cursor : Query {
        Limits<float> coarse;
        Limits<double> full;
        double slack[kLevels];
        float nearest;    // the least coarse distance so far
        int32_t scanned;  // a leaf that it has seen out of turn
        std::vector<Pending> pending;
    };

    void start(const Query* queries, size_t count);
    void update_limits(Cursor& cursor) const;
    uint64_t within(const Cursor& cursor, const Tree::Node& node, const Tile& tile, bool filtered, float* distances);
    void visit_best_leaf(const Tree& tree, Cursor& cursor);
    void descend(const Tree& tree, int32_t at, Cursor* const* cursors, size_t count, bool filtered);
    void visit_leaf(Cursor& cursor, const Tree::Node& leaf, uint64_t slots, const float* distances);
    void flush(Cursor& cursor);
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
    void offer(Cursor& cursor, int32_t id, double distance) const;
    void scan_euclidean(size_t count);

    const Index& index_;
    std::vector<Cursor> cursors_;
    std::vector<Pair> boxes_;
    std::vector<double> buffer_;
    size_t tiles_ = 0, fine_checks_ = 0, exact_checks_ = 0;
    int64_t fine_failures_ = 0, fine_pause_ = 0;
};

}  // namespace mlbench
