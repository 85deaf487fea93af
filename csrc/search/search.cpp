#include "search/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mlbench {
namespace {

constexpr size_t kMaxPending = 8192;               // survivors of the coarse bound that may wait to be checked
constexpr size_t kTightenEvery = 128;              // so many of them make it worth shortening the reach
constexpr int kCheckNow = 28;                      // where bounds fail, so many survivors in one tile do not wait
constexpr int kMinScreened = 6;                    // the fewest queries that repay working out the centres of a tile
constexpr size_t kFineBatch = 24, kFullAhead = 3;  // rows that are prefetched ahead of their use
constexpr int32_t kMixed = -1;                     // in place of a key, for a node that has several

// Covers the rounding of limits and sizes to floats, and of the exact distances themselves.
inline double loosen(double limit) { return limit + std::fabs(limit) * 1e-5 + 1e-3; }

inline float to_float(double limit) {
    return limit > 1e30 ? std::numeric_limits<float>::infinity() : float(std::max(limit, -1e30));
}

// Baseline x86-64 has no instruction for this, and the compiler's builtin would be a call.
inline int count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return int(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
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

// Moves the wanted items to the front, without branches, and returns their number.
template <class T, class Wanted>
size_t keep_if(T* items, size_t count, Wanted wanted) {
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
        const T item = items[i];
        items[kept] = item;
        kept += wanted(item);
    }
    return kept;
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
        for (size_t i = 1; i < n; ++i)  // the descent itself starts with the first query's best leaf
            if (cursors_[i].k && (cursors_[i].visitor->reach.cost == kInfinity || !index_.has_full()))
                visit_best_leaf(tree, cursors_[i]);
        descend(tree, tree.root(), used_slots(int(n)), kMixed);
        if (index_.sketch.length(kFineLevel)) {
            for (size_t i = 0; i < n; ++i)
                if (cursors_[i].pending.size() > kTightenEvery) tighten(cursors_[i]);
            flush(cursors_.data(), n);
        }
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

    // The children are visited in order, except that the first query's nearest comes first.
    const int leader = lowest_bit(hits);
    const bool alone = hits == uint64_t{1} << leader;
    uint64_t children = found.slots[leader], queries_of[kTile];
    int slot = cursors_[leader].k ? nearest_slot(children, found.distances[leader]) : lowest_bit(children);
    if (!alone) {
        for (int i = 0; i < kTile; ++i) children |= queries_of[i] = hits >> i & 1 ? found.slots[i] : 0;
        transpose(queries_of);
    }
    for (;; slot = lowest_bit(children)) {
        children &= ~(uint64_t{1} << slot);
        if (children && !alone) tree.prefetch_node(node.ids[lowest_bit(children)]);
        uint64_t going = alone ? hits : queries_of[slot];
        for (uint64_t left = going & tightened_; left; left &= left - 1) {
            const int i = lowest_bit(left);
            going ^= uint64_t{found.distances[i][slot] > tile_queries_[i].limits.at(node.sizes[slot])} << i;
        }
        if (going)
            descend(tree, node.ids[slot], going, node.first[slot] == node.last[slot] ? node.first[slot] : kMixed);
        if (!children) return;
    }
}

// The distances from a code to those of up to a tile's worth of items.
template <class Id>
void Search::measure(const Corners& codes, const uint8_t* x, size_t count, Id id, uint32_t* distances) const {
    Pair boxes[kTile];
    for (size_t i = 0; i < count; ++i) boxes[i] = codes[id(i)];
    const auto each = index_.items.norm == Norm::euclidean ? kernels().squared_each : kernels().manhattan_each;
    if (count) each(x, boxes, count, codes.row_bytes(), distances);
}

void Search::visit_leaf(Cursor& cursor, const Tree::Node& leaf, uint64_t slots, const float* distances) {
    const bool fine = index_.sketch.length(kFineLevel), sized = index_.items.grow;
    const auto item_at = [&](int slot) {
        return Pending{distances[slot], sized ? leaf.sizes[slot] : 0, leaf.ids[slot]};
    };
    Pending items[kTile];
    size_t count = 0;
    if (fine && !(bounds_fail_ && count_bits(slots) >= kCheckNow)) {  // they wait, since the reach may yet shorten
        for (; slots; slots &= slots - 1) cursor.pending.emplace_back() = item_at(lowest_bit(slots));
        if (cursor.pending.size() >= cursor.tightened + kTightenEvery) tighten(cursor);
        return;
    }

    if (const int best = nearest_slot(slots, distances); distances[best] < cursor.least) {
        cursor.least = distances[best];
        slots &= ~(uint64_t{1} << best);
        check_full(cursor, leaf.ids[best]);
    }
    if (!index_.has_full()) {
        for (; slots; slots &= slots - 1)
            if (const Pending item = item_at(lowest_bit(slots)); item.distance <= coarse_limits(cursor).at(item.size))
                check_full(cursor, item.id);
        return;
    }
    for (; slots; slots &= slots - 1) items[count++] = item_at(lowest_bit(slots));
    if (fine && fine_backoff_.is_due()) {
        const size_t before = std::exchange(count, keep_fine(cursor, items, count));
        fine_backoff_.record(4 * count <= 3 * before);
    }
    int32_t ids[kTile];
    for (size_t i = 0; i < count; ++i) ids[i] = items[i].id;
    check_each(cursor, ids, count);
}

// Checks those of the newly waiting items that are among the k nearest so far, since they may shorten the reach.
void Search::tighten(Cursor& cursor) {
    std::vector<Pending>& pending = cursor.pending;
    std::vector<float>& heap = cursor.nearest;
    Pending* const fresh = pending.data() + cursor.tightened;
    Pending *end = pending.data() + pending.size(), *near = end;
    for (Pending* item = end; item-- > fresh && !heap.empty();)
        if (item->distance < heap.front()) std::swap(*item, *--near);
    Pending chosen[kTile];
    size_t count = 0;
    const auto descending = [](const Pending& a, const Pending& b) { return b < a; };
    Pending* const best = end - std::min<size_t>(end - near, heap.size());
    std::nth_element(near, best, end, descending);
    std::sort(best, end, descending);
    for (; end > best && end[-1].distance < heap.front(); pending.pop_back()) {
        std::pop_heap(heap.begin(), heap.end());
        heap.back() = (chosen[count++] = *--end).distance;
        std::push_heap(heap.begin(), heap.end());
    }
    prefetch_rows(index_.fine(), chosen, count);
    check_rows(cursor, chosen, keep_fine(cursor, chosen, count), [](const Pending&) { return true; });

    if (pending.size() >= kMaxPending) {
        drop_out_of_reach(cursor);
        if (pending.size() >= kMaxPending / 2) flush(&cursor, 1);
    }
    cursor.tightened = pending.size();
}

void Search::drop_out_of_reach(Cursor& cursor) const {
    const auto in_reach = [limits = coarse_limits(cursor)](const Pending& item) {
        return item.distance <= limits.at(item.size);
    };
    cursor.pending.resize(keep_if(cursor.pending.data(), cursor.pending.size(), in_reach));
}

// Keeps, of up to a tile's worth of items, those whose fine bound is within reach. It replaces their distance, in
// full steps and squared for the Euclidean norm.
size_t Search::keep_fine(const Cursor& cursor, Pending* items, size_t count) {
    fine_checks_ += count;
    const Sketch& sketch = index_.sketch;
    uint32_t distances[kTile];
    measure(index_.fine(), cursor.row->code.fine.data(), count, [&](size_t i) { return items[i].id; }, distances);
    const bool euclidean = index_.items.norm == Norm::euclidean;
    const float slack[] = {float(cursor.slack[kCoarseLevel]), float(cursor.slack[kFineLevel])};
    const float step[] = {float(sketch.step(kCoarseLevel)), float(sketch.step(kFineLevel))};
    const auto part = [&](float distance, Level level) {
        return std::max(distance - slack[level], 0.0f) * step[level];
    };
    const double radius = full_limit(cursor, 0);
    const Limits<double> limits = euclidean ? Limits<double>{radius} : cursor.full;
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
        Pending item = items[i];
        if (euclidean) {
            const float coarse = part(std::sqrt(item.distance), kCoarseLevel),
                        fine = part(std::sqrt(float(distances[i])), kFineLevel);
            item.distance = coarse * coarse + fine * fine;
        } else {
            item.distance = part(float(distances[i]), kFineLevel);
        }
        items[kept] = item;
        kept += item.distance <= limits.at(double(item.size) * step[kCoarseLevel]);
    }
    return kept;
}

// Checks the waiting items of some queries. Each stage prefetches for the next, which runs a query later.
void Search::flush(Cursor* cursors, size_t count) {
    for (size_t i = 0; i < count + 2; ++i) {
        if (i < count) {
            drop_out_of_reach(cursors[i]);
            prefetch_rows(index_.fine(), cursors[i].pending.data(), std::min(kFineBatch, cursors[i].pending.size()));
        }
        if (i >= 1 && i <= count) filter_pending(cursors[i - 1]);
        if (i >= 2) check_pending(cursors[i - 2]);
    }
}

void Search::prefetch_rows(const Corners& corners, const Pending* items, size_t count) const {
    for (size_t i = 0; i < count; ++i) corners.prefetch(corners[items[i].id]);
}

// Applies the fine bound to the waiting items, and puts the nearest of the rest first.
void Search::filter_pending(Cursor& cursor) {
    std::vector<Pending>& pending = cursor.pending;
    size_t kept = 0;
    for (size_t first = 0, count = pending.size(); first < count; first += kFineBatch) {
        const size_t end = std::min(first + kFineBatch, count);
        prefetch_rows(index_.fine(), pending.data() + end, std::min(kFineBatch, count - end));
        for (size_t i = 0, n = keep_fine(cursor, &pending[first], end - first); i < n; ++i)
            pending[kept++] = pending[first + i];
    }
    pending.resize(kept);
    if (cursor.k) std::partial_sort(pending.begin(), pending.begin() + std::min(cursor.k + 1, kept), pending.end());
    prefetch_rows(index_.full(), pending.data(), std::min(kFullAhead, kept));
}

void Search::check_pending(Cursor& cursor) {
    const double coarse_step = index_.sketch.step(kCoarseLevel);
    const auto in_reach = [&](const Pending& item) {
        return item.distance <= full_limit(cursor, item.size * coarse_step);
    };
    Pending* items = cursor.pending.data();
    const size_t count = cursor.pending.size(), nearest = std::min(cursor.k + 1, count);
    check_rows(cursor, items, nearest, in_reach);
    check_rows(cursor, items + nearest, keep_if(items + nearest, count - nearest, in_reach), in_reach);
    cursor.pending.clear();
}

// Checks the items that are wanted when their turn comes.
template <class Wanted>
void Search::check_rows(Cursor& cursor, const Pending* items, size_t count, Wanted wanted) {
    for (size_t i = 0, fetched = 1; i < count; ++i) {
        for (; fetched < std::min(count, i + 1 + kFullAhead); ++fetched)
            prefetch_rows(index_.full(), items + fetched, 1);
        if (wanted(items[i])) check_full(cursor, items[i].id);
    }
}

void Search::check_full(Cursor& cursor, int32_t id) {
    ++full_checks;
    if (!index_.has_full()) return offer(cursor, id, exact_distance(cursor, id));
    const Pair& box = index_.full()[id];
    const uint8_t* x = cursor.row->code.full.data();
    const size_t length = index_.sketch.length(kFullLevel);
    check_exact(cursor, id,
                index_.items.norm == Norm::euclidean ? kernels().squared(x, box.lower, length)
                                                     : kernels().manhattan(x, box.lower, box.upper, length));
}

// Checks up to a tile's worth of items.
void Search::check_each(Cursor& cursor, const int32_t* ids, size_t count) {
    uint32_t distances[kTile];
    measure(index_.full(), cursor.row->code.full.data(), count, [&](size_t i) { return ids[i]; }, distances);
    full_checks += count;
    const auto most = uint32_t(std::clamp<double>(full_limit(cursor, 0), 0, UINT32_MAX));
    for (size_t i = 0; i < count; ++i)
        if (distances[i] <= most) check_exact(cursor, ids[i], distances[i]);
}

void Search::check_exact(Cursor& cursor, int32_t id, uint32_t full_distance) {
    const Items& items = index_.items;
    if (full_distance > full_limit(cursor, items.grow ? items.sizes()[id] * index_.sketch.per_step(kFullLevel) : 0))
        return;
    offer(cursor, id, cursor.row->bytes ? full_distance : exact_distance(cursor, id));
}

double Search::exact_distance(const Cursor& cursor, int32_t id) {
    ++exact_checks_;
    return index_.items.distance(cursor.row->values.data(), id, buffer_.data());
}

size_t Search::work() const {
    constexpr size_t kOverhead = 16;  // of a call, and of the cache miss that it often has
    const Sketch& sketch = index_.sketch;
    return tiles_ * (kOverhead + sketch.length(kCoarseLevel)) +
           fine_checks_ * (kOverhead + sketch.length(kFineLevel) / 32) +
           full_checks * (kOverhead + sketch.length(kFullLevel) / 32) +
           exact_checks_ * (kOverhead + index_.items.width / 4);
}

void Search::offer(Cursor& cursor, int32_t id, double distance) {
    const Reach& reach = cursor.visitor->reach;
    const double base = reach.base, cost = reach.cost;
    cursor.visitor->offer(id, distance);
    if (reach.base == base && reach.cost == cost) return;
    update_limits(cursor);
    tightened_ |= uint64_t{1} << cursor.number % kMaxGroup;
}

}  // namespace mlbench
