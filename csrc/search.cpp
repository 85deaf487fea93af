#include "search.h"

#include <algorithm>
#include <cmath>

namespace mlbench {
namespace {

constexpr size_t kFlush = 256;  // survivors of the coarse bound wait, to be fetched together
constexpr size_t kAhead = 8;

// Covers the rounding of limits and sizes to floats, and of the exact distances themselves.
inline double loosen(double limit) { return limit + std::fabs(limit) * 1e-5 + 1e-3; }

inline float to_float(double limit) { return limit > 1e30 ? std::numeric_limits<float>::infinity() : float(std::max(limit, -1e30)); }

}  // namespace

void Search::prepare(const Row* rows, Query* const* queries, size_t count, const Range* range) {
    const Items& items = index_.items;
    Row ready[Sketch::kBatch] = {};
    Code* codes[Sketch::kBatch] = {};
    for (size_t n = 0; n < count; ++n) {
        Query& query = *queries[n];
        codes[n] = &query.code;
        ready[n] = rows[n];
        query.bytes = items.bytes() && rows[n].type == kByte && !range;
        if (query.bytes) continue;
        query.values.resize(items.weights.size());
        double* values = query.values.data();
        convert(rows[n], values, kDouble, items.width);
        if (range)
            for (size_t i = 0; i < items.width; ++i) values[i] = std::min(std::max(values[i], range->low[i]), range->high[i]);
        ready[n] = {values, kDouble};
        query.bytes = items.bytes() && fits(ready[n], items.width, kByte);
    }
    index_.sketch.encode(ready, codes, count, scratch);
    for (size_t n = 0; n < count; ++n)
        if (queries[n]->bytes) codes[n]->moved[kFullLevel] = {0, 0};
}

void Search::aim(const Query& query, Visitor& visitor) {
    query_ = &query;
    visitor_ = &visitor;
    for (int level = 0; level < kLevels; ++level)
        slack_[level] = index_.moved[level] + query.code.moved[level].up + query.code.moved[level].down;
    update_limits();
}

void Search::update_limits() {
    const Reach& reach = visitor_->reach;
    const double per_full = 1 / index_.sketch.step(kFullLevel), per_coarse = 1 / index_.sketch.step(kCoarseLevel);
    full_ = {loosen(reach.cost * per_full + slack_[kFullLevel]), loosen(reach.base * per_full + slack_[kFullLevel]),
             reach.slope};
    const double base = full_.base * per_coarse + slack_[kCoarseLevel];
    coarse_ = {to_float(full_.cost * per_coarse + slack_[kCoarseLevel]),
               to_float(index_.items.norm == Norm::euclidean ? base * base : base), float(std::min(reach.slope, 1e6))};
}

void Search::run(const Tree& tree, const Query& query, Filter filter, Visitor& visitor) {
    aim(query, visitor);
    tree_ = &tree;
    filter_ = filter;
    nearest_ = std::numeric_limits<float>::infinity();
    pending_.clear();
    descend(tree.root(), filter.classes != Filter::any);
    flush();
}

void Search::descend(int32_t at, bool filtered) {
    const Tree::Node& node = tree_->node(at);
    const Kernels& k = kernels();
    uint64_t slots = filtered ? k.tile_labels(node.first, node.last, filter_.label, filter_.classes == Filter::own) : ~uint64_t{0};
    if (!slots) return;
    float distances[kTile];
    const auto scan_tile = index_.items.norm == Norm::euclidean ? k.tile_squared : k.tile_manhattan;
    slots &= scan_tile(tree_->tile(at), query_->code.coarse, coarse_, distances);
    if (!slots) return;

    // The most promising goes first, since what it finds shortens the reach for the rest.
    const int best = nearest_slot(slots, distances);
    if (!node.leaf) {
        for (int slot = best;; slot = __builtin_ctzll(slots)) {
            if (distances[slot] <= coarse_.at(node.sizes[slot]))
                descend(node.ids[slot], filtered && node.first[slot] != node.last[slot]);
            if (!(slots &= ~(uint64_t{1} << slot))) return;
        }
    }
    if (distances[best] < nearest_) {
        nearest_ = distances[best];
        slots &= ~(uint64_t{1} << best);
        if (!index_.sketch.length(kFineLevel) || passes_fine({nearest_, node.sizes[best], node.ids[best]}))
            check_full(node.ids[best]);
    }
    const bool sized = index_.items.grow;
    for (; slots; slots &= slots - 1) {
        const int slot = __builtin_ctzll(slots);
        pending_.push_back({distances[slot], sized ? node.sizes[slot] : 0, node.ids[slot]});
    }
    if (pending_.size() >= kFlush || !index_.sketch.length(kFineLevel)) flush();
}

bool Search::passes_fine(const Pending& item) const {
    const Sketch& sketch = index_.sketch;
    const Corners::Pair& box = index_.fine()[item.id];
    const uint8_t* x = query_->code.fine.data();
    const size_t length = sketch.length(kFineLevel);
    if (index_.items.norm == Norm::manhattan)
        return (kernels().manhattan(x, box.lower, box.upper, length) - slack_[kFineLevel]) * sketch.step(kFineLevel) <=
               full_.at(item.size * sketch.step(kCoarseLevel));
    const auto part = [&](float squared, Level level) {
        const double distance = std::max(std::sqrt(squared) - slack_[level], 0.0) * sketch.step(level);
        return distance * distance;
    };
    return part(item.distance, kCoarseLevel) + part(float(kernels().squared(x, box.lower, length)), kFineLevel) <=
           full_.base * full_.base;
}

void Search::flush() {
    Pending* items = pending_.data();
    size_t count = pending_.size();
    const auto keep = [&](auto wanted) {
        size_t kept = 0;
        for (size_t i = 0; i < count; ++i) {
            items[kept] = items[i];
            kept += wanted(i);
        }
        count = kept;
    };
    const auto in_reach = [&](size_t i) { return items[i].distance <= coarse_.at(items[i].size); };
    keep(in_reach);

    // The fine bound earns credit by discarding. Out of credit, it is skipped for a while, then tried again.
    if (index_.sketch.length(kFineLevel) && fine_credit_ >= 0) {
        const int before = int(count);
        for (size_t i = 0; i < std::min(kAhead, count); ++i) index_.fine().prefetch(items[i].id);
        keep([&](size_t i) {
            if (i + kAhead < count) index_.fine().prefetch(items[i + kAhead].id);
            return passes_fine(items[i]);
        });
        fine_credit_ = std::min(fine_credit_ + 3 * (before - int(count)) - int(count), 4096);
        if (fine_credit_ < 0) fine_credit_ *= 16;
    } else if (fine_credit_ < 0) {
        fine_credit_ += int(count);
    }

    const bool full = index_.has_full();
    for (size_t i = 0; i < count; ++i) {
        if (full && i + 2 < count) index_.full().prefetch(items[i + 2].id);
        if (in_reach(i)) check_full(items[i].id);
    }
    pending_.clear();
}

void Search::check_full(int32_t id) {
    ++full_checks;
    if (!index_.has_full()) return offer_exact(id);
    const Corners::Pair& box = index_.full()[id];
    const uint8_t* x = query_->code.full.data();
    const size_t length = index_.sketch.length(kFullLevel);
    settle(id, index_.items.norm == Norm::euclidean ? kernels().squared(x, box.lower, length)
                                                    : kernels().manhattan(x, box.lower, box.upper, length));
}

void Search::settle(int32_t id, uint32_t full_distance) {
    const double* sizes = index_.items.sizes();
    const double limit = full_.at(sizes ? sizes[id] / index_.sketch.step(kFullLevel) : 0);
    if (full_distance > (index_.items.norm == Norm::euclidean ? limit * limit : limit)) return;
    if (!query_->bytes) return offer_exact(id);
    visitor_->offer(id, full_distance);
    update_limits();
}

void Search::offer_exact(int32_t id) {
    const Reach before = visitor_->reach;
    visitor_->offer(id, index_.items.distance(query_->values.data(), id, buffer_.data()));
    if (visitor_->reach.base != before.base || visitor_->reach.cost != before.cost) update_limits();
}

void Search::scan(const Query* queries, const Filter* filters, Visitor* const* visitors, size_t count) {
    if (index_.items.norm == Norm::euclidean) return scan_euclidean(queries, filters, visitors, count);
    const size_t total = index_.items.count(), block = std::max<size_t>(16, 24576 / index_.sketch.length(kFullLevel));
    for (size_t first = 0; first < total; first += block)
        for (size_t q = 0; q < count; ++q) {
            aim(queries[q], *visitors[q]);
            for (size_t id = first; id < std::min(first + block, total); ++id)
                if (filters[q].classes == Filter::any || filters[q].admits(index_.items.label(id))) check_full(int32_t(id));
        }
}

// |x - p|^2 = |x|^2 + |p|^2 - 2 x.p, exactly, on bytes less 128.
void Search::scan_euclidean(const Query* queries, const Filter* filters, Visitor* const* visitors, size_t count) {
    constexpr size_t kBlock = 16;
    const size_t total = index_.items.count(), length = index_.sketch.length(kFullLevel), rows = round_up(count, 4);
    const std::vector<uint8_t> middle(length, 128);
    const auto widen = [&](const uint8_t* __restrict from, int16_t* __restrict to) {
        for (size_t i = 0; i < length; ++i) to[i] = int16_t(from[i] - 128);
        return kernels().squared(from, middle.data(), length);
    };
    Aligned<int16_t> x(rows * length), points(kBlock * length);
    Aligned<int32_t> dots(rows * kBlock);
    std::vector<uint32_t> norms(count), limits(count, UINT32_MAX);
    for (size_t q = 0; q < count; ++q) norms[q] = widen(queries[q].code.full.data(), &x[q * length]);
    for (size_t first = 0; first < total; first += kBlock) {
        const size_t block = std::min(kBlock, total - first);
        uint32_t point_norms[kBlock] = {};
        for (size_t i = 0; i < block; ++i) point_norms[i] = widen(index_.full()[first + i].lower, &points[i * length]);
        kernels().dots(x.data(), rows, points.data(), kBlock, length, dots.data());
        for (size_t q = 0; q < count; ++q) {
            uint32_t distances[kBlock], near = 0;
            for (size_t i = 0; i < kBlock; ++i) {
                distances[i] = norms[q] + point_norms[i] - 2 * uint32_t(dots[q * kBlock + i]);
                near += distances[i] <= limits[q];
            }
            if (!near) continue;
            aim(queries[q], *visitors[q]);
            for (size_t i = 0; i < block; ++i)
                if (distances[i] <= limits[q] && filters[q].admits(index_.items.label(first + i)))
                    settle(int32_t(first + i), distances[i]);
            limits[q] = uint32_t(std::min<double>(full_.base * full_.base, UINT32_MAX));
        }
    }
}

}  // namespace mlbench
