// The part of Search that walks the tree, with the coarse bound.
#include "search/search.h"

#include <algorithm>
#include <cmath>

namespace mlbench {
namespace {

constexpr int kMinScreened = 6;   // the fewest queries that repay computing the centres of a tile
constexpr int kNearestFirst = 4;  // children of a node that are taken in order of distance
constexpr int32_t kMixed = -1;    // in place of a key, for a node that has several

// Covers the rounding of limits and sizes to floats, and of the exact distances themselves.
inline double loosen(double limit) { return limit + std::fabs(limit) * 1e-5 + 1e-3; }

inline float to_float(double limit) {
    return limit > 1e30 ? std::numeric_limits<float>::infinity() : float(std::max(limit, -1e30));
}

// Transposes a 64 x 64 matrix of bits, by swapping ever smaller blocks.
template <int kSize = 32>
void transpose(uint64_t* rows) {
    constexpr uint64_t kLow = ~uint64_t{0} / ((uint64_t{1} << kSize) + 1);
    for (int block = 0; block < 64; block += 2 * kSize)
        for (int i = block; i < block + kSize; ++i) {
            const uint64_t swapped = (rows[i] >> kSize ^ rows[i + kSize]) & kLow;
            rows[i] ^= swapped << kSize;
            rows[i + kSize] ^= swapped;
        }
    if constexpr (kSize > 1) transpose<kSize / 2>(rows);
}

void clip(double* __restrict values, const double* low, const double* high, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        const double raised = values[i] > low[i] ? values[i] : low[i];
        values[i] = raised < high[i] ? raised : high[i];
    }
}

}  // namespace

void Search::prepare(const Matrix& rows, size_t first, size_t count, EncodedRow* encoded, const Range* range) {
    const Items& items = index_.items;
    for (size_t done = 0; done < count; done += kBatch) {
        const size_t batch = std::min(kBatch, count - done);
        Row ready[kBatch] = {};
        Code* codes[kBatch] = {};
        for (size_t n = 0; n < batch; ++n) {
            EncodedRow& row = encoded[done + n];
            codes[n] = &row.code;
            ready[n] = rows[first + done + n];
            row.bytes = items.bytes() && rows.type == kByte && !range;
            if (row.bytes) continue;
            row.values.resize(items.weights.size());
            double* values = row.values.data();
            convert(ready[n], values, kDouble, items.width);
            if (range) clip(values, range->low.data(), range->high.data(), items.width);
            ready[n] = {values, kDouble};
            row.bytes = items.bytes() && fits(ready[n], items.width, kByte);
        }
        index_.sketch.encode(ready, codes, batch, scratch);
        for (size_t n = 0; n < batch; ++n)
            if (encoded[done + n].bytes) codes[n]->error[kFullLevel] = {0, 0};
    }
}

void Search::start(const Query* queries, size_t count) {
    if (cursors_.size() < count) cursors_.resize(count), tile_queries_.resize(count);
    tightened_ = 0;
    for (size_t i = 0; i < count; ++i) {
        Cursor& cursor = cursors_[i];
        static_cast<Query&>(cursor) = queries[i];
        const Code::Error* error = cursor.row->code.error;
        for (int level = 0; level < kLevels; ++level)
            cursor.slack[level] = index_.error[level] + error[level].up + error[level].down;
        cursor.number = i;
        cursor.least = std::numeric_limits<float>::infinity();
        if (index_.sketch.length(kFineLevel)) cursor.nearest.assign(std::min<size_t>(cursor.k, kTile), cursor.least);
        cursor.tightened = 0;
        cursor.first_leaf = -1;
        std::memcpy(tile_queries_[i].code, cursor.row->code.coarse, sizeof tile_queries_[i].code);
        update_limits(cursor);
    }
}

void Search::update_limits(Cursor& cursor) {
    const Reach& reach = cursor.visitor->reach;
    const double per_full = index_.sketch.per_step(kFullLevel), per_coarse = index_.sketch.per_step(kCoarseLevel);
    cursor.full = {loosen(reach.cost * per_full + cursor.slack[kFullLevel]),
                   loosen(reach.base * per_full + cursor.slack[kFullLevel]), reach.slope};
    const double base = cursor.full.base * per_coarse + cursor.slack[kCoarseLevel];
    tile_queries_[cursor.number].limits = {to_float(cursor.full.cost * per_coarse + cursor.slack[kCoarseLevel]),
                                           to_float(index_.items.norm == Norm::euclidean ? base * base : base),
                                           float(std::min(reach.slope, 1e6))};
}

void Search::run(const Tree& tree, const Query* queries, size_t count) {
    for (size_t first = 0, n; first < count; first += n) {
        const size_t tiles_before = tiles_, checks_before = full_checks;
        n = is_grouped() ? std::min(kMaxGroup, count - first) : 1;
        start(queries + first, n);
        for (size_t i = 0; i < n && n > 1; ++i)
            if (cursors_[i].k && (cursors_[i].visitor->reach.cost == kInfinity || !index_.has_full()))
                visit_best_leaf(tree, cursors_[i]);
        descend(tree, tree.root(), used_slots(int(n)), kMixed);
        if (index_.sketch.length(kFineLevel)) flush(cursors_.data(), n);
        if (count == 1) return;  // too few to judge by
        bounds_fail_ = full_checks - checks_before > n * (64 + index_.items.count() / 16);
        tiles_per_query_ += (double(tiles_ - tiles_before) - double(n) * tiles_per_query_) / (2 * kMaxGroup);
    }
}

// Finds, for the active queries, the slots of a node that are within reach and of a wanted class. Returns the queries
// that have any. If the node has only one key, the active queries are known to want it.
inline uint64_t Search::scan_tile(const Tree& tree, int32_t at, uint64_t active, int32_t key, TileResults& found) {
    const Kernels& k = kernels();
    Tile tile = tree.tile(at);
    const Tree::Node& node = tree.node(at);
    if (node.leaf && key == key_of(key / 2, true)) tile.upper = tile.lower;
    const int count = count_bits(active);
    tiles_ += count;
    if (count >= kMinScreened && node.leaf && tile.upper != tile.lower &&
        tile_queries_[lowest_bit(active)].limits.cost < kInfinity && screen_backoff_.is_due()) {
        active = k.tile_screen(tile, tile_queries_.data(), active);
        screen_backoff_.record(3 * count_bits(active) <= count);
    }
    const auto kernel = index_.items.norm == Norm::euclidean ? k.tile_squared : k.tile_manhattan;
    uint64_t hits = kernel(tile, tile_queries_.data(), active, found);
    for (uint64_t left = key == kMixed ? hits : 0; left; left &= left - 1) {
        const int i = lowest_bit(left);
        const auto [classes, label] = cursors_[i].filter;
        if (classes == Filter::any) continue;
        found.slots[i] &=
            k.tile_keys(node.first, node.last, key_of(label, true), key_of(label, false), classes == Filter::own);
        hits ^= uint64_t{!found.slots[i]} << i;
    }
    return hits;
}

// Goes straight to the most promising leaf, since what it finds there shortens the reach for the rest.
void Search::visit_best_leaf(const Tree& tree, Cursor& cursor) {
    TileResults found;
    const size_t i = cursor.number;
    for (int32_t at = tree.root(); scan_tile(tree, at, uint64_t{1} << i, kMixed, found);) {
        if (tree.node(at).leaf) {
            cursor.first_leaf = at;
            return visit_leaf(cursor, tree.node(at), found.slots[i], found.distances[i]);
        }
        at = tree.node(at).ids[nearest_slot(found.slots[i], found.distances[i])];
    }
}

void Search::descend(const Tree& tree, int32_t at, uint64_t active, int32_t key) {
    const Tree::Node& node = tree.node(at);
    TileResults found;
    const uint64_t hits = scan_tile(tree, at, active, key, found);
    if (!hits) return;
    if (node.leaf) {
        for (uint64_t left = hits; left; left &= left - 1)
            if (const int i = lowest_bit(left); cursors_[i].first_leaf != at)
                visit_leaf(cursors_[i], node, found.slots[i], found.distances[i]);
        return;
    }

    const auto visit = [&](int slot, uint64_t going) {
        descend(tree, node.ids[slot], going, node.first[slot] == node.last[slot] ? node.first[slot] : kMixed);
    };
    const auto is_out_of_reach = [&](int i, int slot) {
        return found.distances[i][slot] > tile_queries_[i].limits.at(node.sizes[slot]);
    };
    const int leader = lowest_bit(hits);
    uint64_t children = found.slots[leader];
    if (hits == uint64_t{1} << leader) {  // a lone query takes its nearest few children first
        for (int turn = 0; turn < kNearestFirst && cursors_[leader].k && children; ++turn) {
            const int slot = nearest_slot(children, found.distances[leader]);
            visit(slot, hits);
            children ^= uint64_t{1} << slot;
            for (uint64_t left = children; left; left &= left - 1)
                children ^= uint64_t{is_out_of_reach(leader, lowest_bit(left))} << lowest_bit(left);
        }
        for (; children; children &= children - 1)
            if (!is_out_of_reach(leader, lowest_bit(children))) visit(lowest_bit(children), hits);
        return;
    }

    uint64_t queries_of[kTile];
    for (int i = 0; i < kTile; ++i) children |= queries_of[i] = hits >> i & 1 ? found.slots[i] : 0;
    transpose(queries_of);
    while (children) {
        const int slot = lowest_bit(children);
        if (children &= children - 1) tree.prefetch_node(node.ids[lowest_bit(children)]);
        uint64_t going = queries_of[slot];
        for (uint64_t left = going & tightened_; left; left &= left - 1)
            going ^= uint64_t{is_out_of_reach(lowest_bit(left), slot)} << lowest_bit(left);
        if (going) visit(slot, going);
    }
}

size_t Search::work() const {
    constexpr size_t kOverhead = 16;  // of a call, and of the cache miss that it often has
    const Sketch& sketch = index_.sketch;
    return tiles_ * (kOverhead + sketch.length(kCoarseLevel)) +
           fine_checks_ * (kOverhead + sketch.length(kFineLevel) / 32) +
           full_checks * (kOverhead + sketch.length(kFullLevel) / 32) +
           exact_checks_ * (kOverhead + index_.items.width / 4);
}

}  // namespace mlbench
