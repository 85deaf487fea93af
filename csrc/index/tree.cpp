#include "index/tree.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "storage/pool.h"

namespace mlbench {

Tree::Tree(size_t chunks, bool points, bool by_class) : chunks_(chunks), points_(points), by_class_(by_class) {
    clear();
}

void Tree::clear() {
    nodes_.clear();
    places_.clear();
    root_ = add_nodes(1, true);
}

int32_t Tree::add_nodes(size_t count, bool leaf) {
    Node node;
    node.leaf = leaf;
    nodes_.resize(nodes_.size() + count, node);
    codes_.resize(std::max(codes_.size(), nodes_.size() * 2 * tile_bytes()));
    return int32_t(nodes_.size() - count);
}

Entry Tree::get(int32_t at, int slot) const {
    const Node& node = nodes_[at];
    const Tile codes = tile(at);
    Entry entry;
    for (size_t c = 0, from = tile_offset(slot, chunks_); c < chunks_; ++c, from += 64) {
        std::memcpy(entry.lower + c * kChunk, codes.lower + from, kChunk);
        std::memcpy(entry.upper + c * kChunk, codes.upper + from, kChunk);
    }
    entry.size = node.sizes[slot];
    entry.first = node.first[slot];
    entry.last = node.last[slot];
    entry.id = node.ids[slot];
    return entry;
}

void Tree::put(int32_t at, int slot, const Entry& entry) {
    Node& node = nodes_[at];
    const Tile codes = tile(at);
    for (size_t c = 0, to = tile_offset(slot, chunks_); c < chunks_; ++c, to += 64) {
        std::memcpy(const_cast<uint8_t*>(codes.lower) + to, entry.lower + c * kChunk, kChunk);
        std::memcpy(const_cast<uint8_t*>(codes.upper) + to, entry.upper + c * kChunk, kChunk);
    }
    node.sizes[slot] = entry.size;
    if (slot < node.count && node.leaf) return;  // a box that grew: the rest is as it was
    node.first[slot] = entry.first;
    node.last[slot] = entry.last;
    node.ids[slot] = entry.id;
    node.count = std::max(node.count, slot + 1);
    const int64_t place = int64_t{at} * kTile + slot;
    if (!node.leaf)
        nodes_[entry.id].place = place;
    else if (size_t(entry.id) < places_.size())
        places_[entry.id] = place;
}

void Tree::cover(Entry& hull, const Entry& entry) const {
    for (size_t c = 0; c < chunks_ * kChunk; c += kChunk)
        for (size_t i = c; i < c + kChunk; ++i) {
            hull.lower[i] = std::min(hull.lower[i], entry.lower[i]);
            hull.upper[i] = std::max(hull.upper[i], entry.upper[i]);
        }
    hull.size = std::min(hull.size, entry.size);
    hull.first = std::min(hull.first, entry.first);
    hull.last = std::max(hull.last, entry.last);
}

Entry Tree::hull(int32_t at) const {
    Entry all = get(at, 0);
    for (int slot = 1; slot < nodes_[at].count; ++slot) cover(all, get(at, slot));
    all.id = at;
    return all;
}

void Tree::widen_above(int32_t at, const Entry& entry) {
    for (int64_t place; (place = nodes_[at].place) >= 0;) {
        at = int32_t(place / kTile);
        const Entry before = get(at, place % kTile);
        Entry after = before;
        cover(after, entry);
        if (after.size == before.size && after.first == before.first && after.last == before.last &&
            !std::memcmp(after.lower, before.lower, chunks_ * kChunk) &&
            !std::memcmp(after.upper, before.upper, chunks_ * kChunk))
            return;
        put(at, place % kTile, after);
    }
}

// Each key's low half is an index. Puts before `middle` those that are lowest in the feature that varies most.
// A tree by class has its keys in order of label already, and keeps that order.
template <class Centre, class Label>
void Tree::median_split(uint64_t* keys, size_t count, size_t middle, Centre centre, Label label) const {
    const size_t width = chunks_ * kChunk, samples = std::min<size_t>(count, 32);
    if (!width || (by_class_ && label(uint32_t(keys[0])) != label(uint32_t(keys[count - 1])))) return;
    uint32_t sums[kMaxChunks * kChunk] = {}, squares[kMaxChunks * kChunk] = {};
    for (size_t n = 0; n < samples; ++n) {
        const auto index = uint32_t(keys[n * count / samples]);
        for (size_t i = 0; i < width; ++i) {
            const uint32_t value = centre(index, i);
            sums[i] += value;
            squares[i] += value * value;
        }
    }
    for (size_t i = 0; i < width; ++i) squares[i] = uint32_t(squares[i] * samples - sums[i] * sums[i]);
    const size_t feature = std::max_element(squares, squares + width) - squares;
    uint32_t counts[512] = {};
    for (size_t n = 0; n < count; ++n) {
        const auto index = uint32_t(keys[n]);
        const uint32_t rank = centre(index, feature);
        keys[n] = uint64_t{rank} << 32 | index;
        ++counts[rank];
    }
    size_t median = 0, ties = middle;  // how many of the median rank go in the first half
    while (counts[median] <= ties) ties -= counts[median++];
    for (size_t n = 0, low = 0; n < count; ++n) {  // without branches, which would be guessed wrong half the time
        const uint64_t key = keys[n], rank = key >> 32, tie = (rank == median) & (ties > 0);
        keys[n] = keys[low];
        keys[low] = key;
        low += (rank < median) | tie;
        ties -= tie;
    }
}

void Tree::build(const Entries& entries, int threads) {
    const size_t count = entries.labels.size(), width = chunks_ * kChunk;
    const uint8_t *lower = entries.lower.data(), *upper = points_ ? lower : entries.upper.data();
    clear();
    if (count == 0) return;

    // Order the boxes by repeated halving, cutting where whole tiles and whole subtrees end.
    std::vector<uint64_t> keys(count);
    std::iota(keys.begin(), keys.end(), 0);
    if (by_class_)
        std::stable_sort(keys.begin(), keys.end(),
                         [&](size_t a, size_t b) { return entries.labels[a] < entries.labels[b]; });
    if (count < 8192) threads = 1;
    for (std::vector<size_t> cuts{0, count}, next;; cuts.swap(next)) {
        next.assign(2 * cuts.size() - 1, count);
        parallel_ranges(cuts.size() - 1, 1 + cuts.size() / 64, threads, [&](size_t begin, size_t end, int) {
            for (size_t part = begin; part < end; ++part) {
                const size_t n = cuts[part + 1] - cuts[part];
                size_t unit = kTile;
                while (unit * kTile < n) unit *= kTile;
                const size_t middle = n <= kTile ? 0 : round_up(n / 2, unit);
                next[2 * part] = cuts[part];
                next[2 * part + 1] = cuts[part] + middle;
                if (middle)
                    median_split(
                        &keys[cuts[part]], n, middle,
                        [&](size_t id, size_t i) { return lower[id * width + i] + upper[id * width + i]; },
                        [&](size_t id) { return entries.labels[id]; });
            }
        });
        next.erase(std::unique(next.begin(), next.end()), next.end());
        if (next.size() == cuts.size()) break;
    }

    nodes_.clear();
    nodes_.reserve(count / (kTile - 1) + 8);
    codes_.reserve(nodes_.capacity() * 2 * tile_bytes());
    places_.resize(count);
    const auto leaf_entry = [&](size_t position) {
        const auto id = uint32_t(keys[position]);
        Entry entry;
        std::copy_n(lower + id * width, width, entry.lower);
        std::copy_n(upper + id * width, width, entry.upper);
        entry.size = points_ ? 0 : entries.sizes[id];
        entry.first = entry.last = entries.labels[id];
        entry.id = int32_t(id);
        return entry;
    };
    int32_t below = -1;
    for (size_t n = count;; n = (n + kTile - 1) / kTile, below = root_) {
        root_ = add_nodes((n + kTile - 1) / kTile, below < 0);
        parallel_ranges(n, below < 0 ? kTile * kTile : kTile, threads, [&](size_t begin, size_t end, int) {
            for (size_t i = begin; i < end; ++i)
                put(root_ + int32_t(i / kTile), i % kTile, below < 0 ? leaf_entry(i) : hull(below + int32_t(i)));
        });
        if (n <= kTile) return;
    }
}

void Tree::repack(int threads) {
    const size_t count = places_.size(), width = chunks_ * kChunk;
    Entries entries{std::vector<uint8_t>(count * width), std::vector<uint8_t>(count * width), std::vector<float>(count),
                    std::vector<int32_t>(count)};
    for (size_t id = 0; id < count; ++id) {
        const Entry entry = get(int32_t(places_[id] / kTile), places_[id] % kTile);
        std::copy_n(entry.lower, width, entries.lower.data() + id * width);
        std::copy_n(entry.upper, width, entries.upper.data() + id * width);
        entries.sizes[id] = entry.size;
        entries.labels[id] = entry.first;
    }
    build(entries, threads);
}

void Tree::set(const Entry& entry) {
    if (size_t(entry.id) == places_.size()) {
        places_.push_back(-1);
        return insert(entry);
    }
    const auto at = int32_t(places_[entry.id] / kTile);
    put(at, places_[entry.id] % kTile, entry);
    widen_above(at, entry);
}

void Tree::insert(const Entry& entry) {
    int32_t at = root_;
    while (!nodes_[at].leaf) {  // into the newest hull of the box's class, or else the nearest
        const Node& node = nodes_[at];
        float distances[kTile];
        const uint64_t own =
            by_class_ ? used_slots(node.count) & kernels().tile_labels(node.first, node.last, entry.first, true) : 0;
        at = node.ids[own ? kTile - 1 - __builtin_clzll(own)
                          : nearest_slot(kernels().tile_manhattan(tile(at), entry.lower, {}, distances), distances)];
    }
    add(at, entry);
}

void Tree::add(int32_t at, const Entry& entry) {
    widen_above(at, entry);
    if (nodes_[at].count < kTile) return put(at, nodes_[at].count, entry);

    Entry all[kTile + 1];
    uint64_t keys[kTile + 1];
    for (int slot = 0; slot <= kTile; ++slot) {
        all[slot] = slot < kTile ? get(at, slot) : entry;
        keys[slot] = slot;
    }
    if (by_class_)
        std::stable_sort(keys, keys + kTile + 1, [&](size_t a, size_t b) { return all[a].first < all[b].first; });
    // A leaf of one class stays full: wide queries read nearly every tile, so it pays to have few.
    const auto of_its_class = [&](const Entry& other) { return other.first == entry.first; };
    const int kept = by_class_ && nodes_[at].leaf && std::all_of(all, all + kTile, of_its_class) ? kTile : kTile / 2;
    if (kept < kTile)
        median_split(
            keys, kTile + 1, kept, [&](size_t slot, size_t i) { return all[slot].lower[i] + all[slot].upper[i]; },
            [&](size_t slot) { return all[slot].first; });
    const int32_t sibling = add_nodes(1, nodes_[at].leaf);
    nodes_[at].count = 0;
    for (int i = 0; i <= kTile; ++i) {
        const int32_t to = i < kept ? at : sibling;
        put(to, nodes_[to].count, all[uint32_t(keys[i])]);
    }
    if (at == root_) {
        root_ = add_nodes(1, false);
        nodes_[at].place = int64_t{root_} * kTile;
    }
    const int64_t place = nodes_[at].place;
    put(int32_t(place / kTile), place % kTile, hull(at));
    add(int32_t(place / kTile), hull(sibling));
}

}  // namespace mlbench
