#include "index/tree.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "storage/pool.h"

namespace mlbench {
namespace {

constexpr size_t kMinParallel = 4096;  // fewer boxes are packed on one thread

using Chunk = uint8_t __attribute__((vector_size(kChunk)));

Chunk chunk_at(const uint8_t* bytes) {
    Chunk chunk;
    std::memcpy(&chunk, bytes, kChunk);
    return chunk;
}

Chunk least(Chunk a, Chunk b) { return a < b ? a : b; }
Chunk most(Chunk a, Chunk b) { return a > b ? a : b; }

// Says whether the value differs. An equal one is not written, so that other cores keep their cached copies.
template <class T>
bool store(void* to, T value) {
    uint64_t before = 0, after = 0;
    std::memcpy(&before, to, sizeof value);
    std::memcpy(&after, &value, sizeof value);
    if (before != after) std::memcpy(to, &value, sizeof value);
    return before != after;
}

}  // namespace

Tree::Tree(size_t chunks, bool points, Layout layout)
    : chunks_(chunks), points_(points), by_class_(layout != Layout::spatial), appended_(layout == Layout::appended) {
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
    if (slot < node.count && node.leaf && node.ids[slot] == entry.id && node.first[slot] == entry.first) return;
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

// Widens the hull in a slot to cover an entry, and says whether that changed it.
bool Tree::cover(int32_t at, int slot, const Entry& entry) {
    Node& node = nodes_[at];
    uint8_t* codes = codes_.data() + at * 2 * tile_bytes() + tile_offset(slot, chunks_);
    bool changed = store(&node.sizes[slot], std::min(node.sizes[slot], entry.size));
    changed |= store(&node.first[slot], std::min(node.first[slot], entry.first));
    changed |= store(&node.last[slot], std::max(node.last[slot], entry.last));
    for (size_t c = 0; c < chunks_; ++c, codes += 64) {
        uint8_t* upper = codes + tile_bytes();
        changed |= store(codes, least(chunk_at(codes), chunk_at(entry.lower + c * kChunk)));
        changed |= store(upper, most(chunk_at(upper), chunk_at(entry.upper + c * kChunk)));
    }
    return changed;
}

Entry Tree::hull(int32_t at) const {
    const Node& node = nodes_[at];
    const Tile codes = tile(at);
    Entry all = get(at, 0);
    all.id = at;
    all.size = *std::min_element(node.sizes, node.sizes + node.count);
    all.first = *std::min_element(node.first, node.first + node.count);
    all.last = *std::max_element(node.last, node.last + node.count);
    for (size_t c = 0; c < chunks_; ++c) {
        Chunk lower = chunk_at(all.lower + c * kChunk), upper = chunk_at(all.upper + c * kChunk);
        for (int slot = 1; slot < node.count; ++slot) {
            const size_t from = tile_offset(slot, chunks_) + c * 64;
            lower = least(lower, chunk_at(codes.lower + from));
            upper = most(upper, chunk_at(codes.upper + from));
        }
        std::memcpy(all.lower + c * kChunk, &lower, kChunk);
        std::memcpy(all.upper + c * kChunk, &upper, kChunk);
    }
    return all;
}

void Tree::widen_above(int32_t at, const Entry& entry) {
    for (int64_t place; (place = nodes_[at].place) >= 0;) {
        at = int32_t(place / kTile);
        if (!cover(at, place % kTile, entry)) return;
    }
}

// Moves before `middle` the boxes that are lowest in the feature that varies most. The low half of each value of
// `order` is a box's index. A range of several keys is in order of key already, and stays so.
template <class Centre, class Key>
void Tree::median_split(uint64_t* order, size_t count, size_t middle, Centre centre, Key key_at) const {
    const size_t width = chunks_ * kChunk, samples = std::min<size_t>(count, 32);
    if (!width || (by_class_ && key_at(uint32_t(order[0])) != key_at(uint32_t(order[count - 1])))) return;
    uint32_t sums[kMaxChunks * kChunk] = {}, squares[kMaxChunks * kChunk] = {};
    for (size_t n = 0; n < samples; ++n) {
        const auto index = uint32_t(order[n * count / samples]);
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
        const auto index = uint32_t(order[n]);
        const uint32_t rank = centre(index, feature);
        order[n] = uint64_t{rank} << 32 | index;
        ++counts[rank];
    }
    size_t median = 0, ties = middle;  // how many of the median rank go in the first half
    while (counts[median] <= ties) ties -= counts[median++];
    for (size_t n = 0, low = 0; n < count; ++n) {  // a branchless partition
        const uint64_t item = order[n], rank = item >> 32, tie = (rank == median) & (ties > 0);
        order[n] = order[low];
        order[low] = item;
        low += (rank < median) | tie;
        ties -= tie;
    }
}

void Tree::build(const Entries& entries, int threads) {
    const size_t count = entries.keys.size(), width = chunks_ * kChunk;
    const uint8_t *lower = entries.lower.data(), *upper = points_ ? lower : entries.upper.data();
    clear();
    if (count == 0) return;

    // Order the boxes as a k-d tree does, cutting where whole tiles and whole subtrees end.
    std::vector<uint64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    if (by_class_) {  // a counting sort
        std::vector<size_t> starts(size_t{2} + *std::max_element(entries.keys.begin(), entries.keys.end()));
        for (int32_t key : entries.keys) ++starts[key + 1];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (size_t id = 0; id < count; ++id) order[starts[entries.keys[id]]++] = id;
    }
    if (count < kMinParallel) threads = 1;
    std::vector<size_t> cuts{0};
    for (size_t i = 1; i < count && by_class_; ++i)  // each key starts a new leaf, unless that leaves one nearly empty
        if (entries.keys[order[i]] != entries.keys[order[i - 1]] && i - cuts.back() >= kTile / 4) cuts.push_back(i);
    cuts.push_back(count);
    for (std::vector<size_t> next;; cuts.swap(next)) {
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
                        &order[cuts[part]], n, middle,
                        [&](size_t id, size_t i) { return lower[id * width + i] + upper[id * width + i]; },
                        [&](size_t id) { return entries.keys[id]; });
            }
        });
        next.erase(std::unique(next.begin(), next.end()), next.end());
        if (next.size() == cuts.size()) break;
    }

    nodes_.clear();
    const size_t leaves = cuts.size() - 1;
    nodes_.reserve(leaves + leaves / (kTile - 1) + 8);
    codes_.reserve(nodes_.capacity() * 2 * tile_bytes());
    places_.resize(count);
    const auto leaf_entry = [&](size_t position) {
        const auto id = uint32_t(order[position]);
        Entry entry;
        std::copy_n(lower + id * width, width, entry.lower);
        std::copy_n(upper + id * width, width, entry.upper);
        entry.size = points_ ? 0 : entries.sizes[id];
        entry.first = entry.last = entries.keys[id];
        entry.id = int32_t(id);
        return entry;
    };
    root_ = add_nodes(leaves, true);
    parallel_ranges(leaves, 16, threads, [&](size_t begin, size_t end, int) {
        for (size_t leaf = begin; leaf < end; ++leaf)
            for (size_t i = cuts[leaf]; i < cuts[leaf + 1]; ++i) put(int32_t(leaf), int(i - cuts[leaf]), leaf_entry(i));
    });
    for (size_t n = leaves; n > 1; n = (n + kTile - 1) / kTile) {
        const int32_t below = std::exchange(root_, add_nodes((n + kTile - 1) / kTile, false));
        parallel_ranges(n, kTile, threads, [&](size_t begin, size_t end, int) {
            for (size_t i = begin; i < end; ++i) put(root_ + int32_t(i / kTile), i % kTile, hull(below + int32_t(i)));
        });
    }
}

void Tree::repack(int threads) {
    const size_t count = places_.size(), width = chunks_ * kChunk;
    Entries entries{std::vector<uint8_t>(count * width), std::vector<uint8_t>(count * width), std::vector<float>(count),
                    std::vector<int32_t>(count)};
    parallel_ranges(count, kMinParallel / 2, count < kMinParallel ? 1 : threads, [&](size_t begin, size_t end, int) {
        for (size_t id = begin; id < end; ++id) {
            const Entry box = get(int32_t(places_[id] / kTile), places_[id] % kTile);
            std::copy_n(box.lower, width, entries.lower.data() + id * width);
            std::copy_n(box.upper, width, entries.upper.data() + id * width);
            entries.sizes[id] = box.size;
            entries.keys[id] = box.first;
        }
    });
    build(entries, threads);
}

void Tree::prefetch_box(int32_t id) const {
    const auto at = int32_t(places_[id] / kTile);
    const int slot = places_[id] % kTile;
    const Node& node = nodes_[at];
    const uint8_t* codes = codes_.data() + at * 2 * tile_bytes() + tile_offset(slot, chunks_);
    for (const void* field : {(const void*)&node.count, (const void*)&node.sizes[slot], (const void*)&node.first[slot],
                              (const void*)&node.ids[slot]})
        prefetch(field, 1);
    prefetch(codes, chunks_ * 64);
    prefetch(codes + tile_bytes(), chunks_ * 64);
}

void Tree::set(const Entry& entry) {
    if (size_t(entry.id) == places_.size()) {
        places_.push_back(-1);
        return insert(entry);
    }
    const auto at = int32_t(places_[entry.id] / kTile);
    const int slot = places_[entry.id] % kTile;
    if (by_class_ && nodes_[at].first[slot] != entry.first) {  // a point has grown into a box
        remove(at, slot);
        return insert(entry);
    }
    put(at, slot, entry);
    widen_above(at, entry);
}

// The hulls above stay as they are, which is safe, until the next repack.
void Tree::remove(int32_t at, int slot) {
    put(at, slot, get(at, nodes_[at].count - 1));
    --nodes_[at].count;
}

// The slot of an inner node that a new box goes under: the nearest or newest of those that best match its key.
int Tree::child_for(int32_t at, const Entry& entry) const {
    const Node& node = nodes_[at];
    uint64_t slots = used_slots(node.count);
    if (by_class_) {
        const uint64_t only = slots & ~kernels().tile_keys(node.first, node.last, entry.first, entry.first, false);
        const uint64_t own =
            only ? only : slots & kernels().tile_keys(node.first, node.last, entry.first, entry.first, true);
        if (own && appended_) return kTile - 1 - __builtin_clzll(own);
        if (own) slots = own;
    }
    TileQuery query;
    TileResults found;
    std::memcpy(query.code, entry.lower, sizeof query.code);
    kernels().tile_manhattan(tile(at), &query, 1, found);
    return nearest_slot(slots, found.distances[0]);
}

void Tree::insert(const Entry& entry) {
    int32_t at = root_;
    while (!nodes_[at].leaf) at = nodes_[at].ids[child_for(at, entry)];
    add(at, entry);
}

void Tree::add(int32_t at, const Entry& entry) {
    widen_above(at, entry);
    if (nodes_[at].count < kTile) return put(at, nodes_[at].count, entry);

    Entry all[kTile + 1];
    uint64_t order[kTile + 1];
    for (int slot = 0; slot <= kTile; ++slot) {
        all[slot] = slot < kTile ? get(at, slot) : entry;
        order[slot] = slot;
    }
    if (by_class_)
        std::stable_sort(order, order + kTile + 1, [&](size_t a, size_t b) { return all[a].first < all[b].first; });
    const auto has_its_key = [&](const Entry& other) { return other.first == entry.first; };
    const int kept = appended_ && nodes_[at].leaf && std::all_of(all, all + kTile, has_its_key) ? kTile : kTile / 2;
    if (kept < kTile)
        median_split(
            order, kTile + 1, kept, [&](size_t slot, size_t i) { return all[slot].lower[i] + all[slot].upper[i]; },
            [&](size_t slot) { return all[slot].first; });
    const int32_t sibling = add_nodes(1, nodes_[at].leaf);
    nodes_[at].count = 0;
    for (int i = 0; i <= kTile; ++i) {
        const int32_t to = i < kept ? at : sibling;
        put(to, nodes_[to].count, all[uint32_t(order[i])]);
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
