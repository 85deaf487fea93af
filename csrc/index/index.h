// The codes of a set of items, kept in step with them.
#pragma once

#include "index/sketch.h"
#include "index/tree.h"

namespace mlbench {

// Switched off, every index keeps no bounds and each search is a plain scan. For tests and benchmarks.
extern bool bounds_enabled;

class Index {
public:
    // Encodes all the items. The codes are fitted to them and to `upcoming`, the rows about to be learned.
    // `by_class` suits searches within one class.
    Index(const Items& items, const Matrix& upcoming, bool by_class, int threads);

    // One box's codes, which any thread may write ahead of time, in rows that are lent as in Corners.
    struct Codes {
        Pair fine{}, full{};
        float error[kLevels];
        Entry entry;
    };
    Codes lend();
    void give_back(const Codes& codes);
    // `upper` is `lower` itself for a point.
    void write(Codes& codes, const Code& lower, const Code& upper) const;
    // Follows the items' own `adopt`, and returns the entry that the tree now has.
    const Entry& adopt(size_t id, Codes& codes);

    // Encodes a point that has moved or, if id is the count, is new.
    void set_point(size_t id);
    // Repacks the tree if it has doubled in size or, with `finish`, grown by a quarter.
    void repack_if_grown(bool finish, int threads);

    // Whether it was built without bounds, when the items were few, and a new index would have them.
    bool needs_bounds(size_t upcoming) const;

    Tree empty_tree() const;
    const Corners& full() const { return bytes_ ? *bytes_ : codes_[kFullLevel]; }
    const Corners& fine() const { return codes_[kFineLevel]; }
    // Whether the full codes are stored and worth a look before the exact distance.
    bool has_full() const { return bytes_ || !Sketch::is_narrow(items.width); }

    const Items& items;
    const Sketch sketch;
    const Tree::Layout layout;
    Tree tree;
    float error[kLevels] = {};  // the most that rounding has moved any item towards a query

private:
    bool stores(Level level) const;
    int32_t key(size_t id) const;
    float coarse_size(size_t id) const;

    const Corners* const bytes_ = items.bytes();
    Corners codes_[kLevels];
    size_t packed_;
};

}  // namespace mlbench
