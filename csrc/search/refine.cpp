// The part of Search that takes the survivors of the coarse bound through the fine bound, the full code and the exact
// distance.
#include <algorithm>
#include <cmath>
#include <utility>

#include "search/search.h"

namespace mlbench {
namespace {

constexpr size_t kMaxPending = 8192;   // survivors that one query may leave to be checked later
constexpr size_t kTightenEvery = 128;  // new survivors between attempts to shorten the reach
constexpr int kCheckNow = 28;          // where bounds fail, this many in one tile are checked while it is in the cache
constexpr size_t kFineBatch = 24, kFullAhead = 3;  // rows that are prefetched ahead of their use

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

}  // namespace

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
    if (fine && !(bounds_fail_ && count_bits(slots) >= kCheckNow)) {  // left pending, since the reach may yet shorten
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

// Checks those of the newly pending items that are among the k nearest so far, since they may shorten the reach.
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
        if (pending.size() >= kMaxPending / 2) {
            filter_pending(cursor);
            check_pending(cursor);
        }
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

// Checks the pending items of some queries. Each stage prefetches for the next, which runs a query later.
void Search::flush(Cursor* cursors, size_t count) {
    for (size_t i = 0; i < count + 2; ++i) {
        if (i < count) {
            if (cursors[i].pending.size() > kTightenEvery) tighten(cursors[i]);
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

// Applies the fine bound to the pending items, and puts the nearest of the rest first.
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

void Search::offer(Cursor& cursor, int32_t id, double distance) {
    const Reach& reach = cursor.visitor->reach;
    const double base = reach.base, cost = reach.cost;
    cursor.visitor->offer(id, distance);
    if (reach.base == base && reach.cost == cost) return;
    update_limits(cursor);
    tightened_ |= uint64_t{1} << cursor.number % kMaxGroup;
}

}  // namespace mlbench
