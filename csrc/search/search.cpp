#include "search/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mlbench {
namespace {

constexpr size_t kMaxPending = 2048;  // the most survivors of the coarse bound that wait
constexpr size_t kCheckNow = 28;      // survivors in one tile that do not

// Covers the rounding of limits and sizes to floats, and of the exact distances themselves.
inline double loosen(double limit) { return limit + std::fabs(limit) * 1e-5 + 1e-3; }

inline float to_float(double limit) {
    return limit > 1e30 ? std::numeric_limits<float>::infinity() : float(std::max(limit, -1e30));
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
    if (cursors_.size() < count) cursors_.resize(count);
    for (size_t i = 0; i < count; ++i) {
        Cursor& cursor = cursors_[i];
        static_cast<Query&>(cursor) = queries[i];
        const Code::Error* error = cursor.row->code.error;
        for (int level = 0; level < kLevels; ++level)
            cursor.slack[level] = index_.error[level] + error[level].up + error[level].down;
        cursor.nearest = std::numeric_limits<float>::infinity();
        cursor.scanned = -1;
        update_limits(cursor);
    }
}

void Search::update_limits(Cursor& cursor) const {
    const Reach& reach = cursor.visitor->reach;
    const double per_full = index_.sketch.per_step(kFullLevel), per_coarse = index_.sketch.per_step(kCoarseLevel);
    cursor.full = {loosen(reach.cost * per_full + cursor.slack[kFullLevel]),
                   loosen(reach.base * per_full + cursor.slack[kFullLevel]), reach.slope};
    const double base = cursor.full.base * per_coarse + cursor.slack[kCoarseLevel];
    cursor.coarse = {to_float(cursor.full.cost * per_coarse + cursor.slack[kCoarseLevel]),
                     to_float(index_.items.norm == Norm::euclidean ? base * base : base),
                     float(std::min(reach.slope, 1e6))};
}

void Search::run(const Tree& tree, const Query* queries, size_t count) {
    // With few features a query visits few tiles, and does best to take them in its own order.
    const size_t group = index_.items.width <= kChunk ? 1 : kMaxGroup;
    for (size_t first = 0; first < count; first += group) {
        const size_t n = std::min(group, count - first);
        start(queries + first, n);
        Cursor* cursors[kMaxGroup];
        bool filtered = false;
        for (size_t i = 0; i < n; ++i) {
            Cursor& cursor = *(cursors[i] = &cursors_[i]);
            filtered |= cursor.filter.classes != Filter::any;
            if (i > 0 && cursor.visitor->reach.cost == kInfinity) visit_best_leaf(tree, cursor);
        }
        descend(tree, tree.root(), cursors, n, filtered);
        for (size_t i = 0; i < n; ++i) flush(cursors_[i]);
    }
}

// The slots of a tile that are of a wanted class and within reach.
inline uint64_t Search::within(const Cursor& cursor, const Tree::Node& node, const Tile& tile, bool filtered,
                               float* distances) {
    const Kernels& k = kernels();
    ++tiles_;
    uint64_t slots = ~uint64_t{0};
    if (filtered && cursor.filter.classes != Filter::any)
        slots = k.tile_labels(node.first, node.last, cursor.filter.label, cursor.filter.classes == Filter::own);
    const auto scan_tile = index_.items.norm == Norm::euclidean ? k.tile_squared : k.tile_manhattan;
    return slots ? slots & scan_tile(tile, cursor.row->code.coarse, cursor.coarse, distances) : 0;
}

// Goes straight to the most promising leaf, since what it finds there shortens the reach for the rest.
void Search::visit_best_leaf(const Tree& tree, Cursor& cursor) {
    float distances[kTile];
    for (int32_t at = tree.root();
         const uint64_t slots = within(cursor, tree.node(at), tree.tile(at), true, distances);) {
        if (tree.node(at).leaf) {
            cursor.scanned = at;
            return visit_leaf(cursor, tree.node(at), slots, distances);
        }
        at = tree.node(at).ids[nearest_slot(slots, distances)];
    }
}

void Search::descend(const Tree& tree, int32_t at, Cursor* const* cursors, size_t count, bool filtered) {
    const Tree::Node& node = tree.node(at);
    const Tile tile = tree.tile(at);
    if (node.leaf) {
        alignas(64) float distances[kTile];
        for (size_t i = 0; i < count; ++i)
            if (const uint64_t slots = within(*cursors[i], node, tile, filtered, distances))
                if (cursors[i]->scanned != at) visit_leaf(*cursors[i], node, slots, distances);
        return;
    }
    alignas(64) float distances[kMaxGroup][kTile];
    uint64_t slots[kMaxGroup], left = slots[0] = 0;
    for (size_t i = 0; i < count; ++i) left |= slots[i] = within(*cursors[i], node, tile, filtered, distances[i]);
    for (int slot = slots[0] ? nearest_slot(slots[0], distances[0]) : -1; left; slot = -1) {
        if (slot < 0) slot = __builtin_ctzll(left);
        left &= ~(uint64_t{1} << slot);
        Cursor* going[kMaxGroup];
        size_t n = 0;
        for (size_t i = 0; i < count; ++i) {
            going[n] = cursors[i];
            n += slots[i] >> slot & 1 && distances[i][slot] <= cursors[i]->coarse.at(node.sizes[slot]);
        }
        if (n) descend(tree, node.ids[slot], going, n, filtered && node.first[slot] != node.last[slot]);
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
    const int best = nearest_slot(slots, distances);
    if (distances[best] < cursor.nearest) {
        cursor.nearest = distances[best];
        slots &= ~(uint64_t{1} << best);
        Pending item = item_at(best);
        if (!fine || keep_fine(cursor, &item, 1)) check_full(cursor, item.id);
    }
    if (!index_.has_full()) {
        for (; slots; slots &= slots - 1)
            if (const Pending item = item_at(__builtin_ctzll(slots)); item.distance <= cursor.coarse.at(item.size))
                check_full(cursor, item.id);
        return;
    }

    // A few survivors wait, since the reach may yet shorten. A crowd is checked now, while it is in the cache.
    std::vector<Pending>& pending = cursor.pending;
    const size_t waiting = pending.size();
    for (; slots; slots &= slots - 1) pending.emplace_back() = item_at(__builtin_ctzll(slots));
    Pending* items = pending.data() + waiting;
    size_t count = pending.size() - waiting;
    if (fine && count < kCheckNow) {
        if (pending.size() >= kMaxPending || cursor.full.at(0) == kInfinity) flush(cursor);
        return;
    }
    if (fine && --fine_pause_ < 0) {
        const size_t before = std::exchange(count, keep_fine(cursor, items, count));
        fine_failures_ = 4 * count > 3 * before ? fine_failures_ + 1 : 0;
        fine_pause_ = fine_failures_ > 8 ? 32 : 0;  // a bound that discards little is tried only now and then
    }
    int32_t ids[kTile];
    for (size_t i = 0; i < count; ++i) ids[i] = items[i].id;
    pending.resize(waiting);
    check_each(cursor, ids, count);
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

void Search::flush(Cursor& cursor) {
    Pending* items = cursor.pending.data();
    size_t count = cursor.pending.size();
    if (!count) return;
    const auto keep = [&](auto wanted) {
        size_t kept = 0;
        for (size_t i = 0; i < count; ++i) {
            const Pending item = items[i];
            items[kept] = item;
            kept += wanted(item);
        }
        count = kept;
    };
    // Looking up every address first lets the rows be fetched well ahead of their use.
    const auto in_steps = [&](const Corners& corners, size_t step, size_t ahead, auto work) {
        boxes_.resize(std::max(count, boxes_.size()));
        for (size_t i = 0; i < count; ++i) boxes_[i] = corners[items[i].id];
        for (size_t first = 0, fetched = 0; first < count; first += step) {
            while (fetched < std::min(count, first + step + ahead)) corners.prefetch(boxes_[fetched++]);
            work(items + first, std::min(step, count - first));
        }
    };
    const double coarse_step = index_.sketch.step(kCoarseLevel);
    const auto in_reach = [&](const Pending& item) {
        return item.distance <= full_limit(cursor, item.size * coarse_step);
    };
    keep([limits = cursor.coarse](const Pending& item) { return item.distance <= limits.at(item.size); });

    size_t kept = 0;
    in_steps(index_.fine(), 16, 16, [&](Pending* some, size_t n) {
        for (size_t i = 0, left = keep_fine(cursor, some, n); i < left; ++i) items[kept++] = some[i];
    });
    count = kept;
    for (int round = 0; round < 2 && count > 2; ++round) {  // the most promising shorten the reach for the rest
        Pending* best =
            std::min_element(items, items + count, [](auto& a, auto& b) { return a.distance < b.distance; });
        check_full(cursor, best->id);
        *best = items[--count];
        keep(in_reach);
    }
    in_steps(index_.full(), 1, 3, [&](const Pending* item, size_t) {
        if (in_reach(*item)) check_full(cursor, item->id);
    });
    cursor.pending.clear();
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

void Search::offer(Cursor& cursor, int32_t id, double distance) const {
    const double before = cursor.visitor->reach.base;
    cursor.visitor->offer(id, distance);
    if (cursor.visitor->reach.base != before) update_limits(cursor);
}

}  // namespace mlbench
