// A balanced tree of tiles over coarse codes, like an R-tree. An inner tile holds the hulls (bounding boxes) of the
// tiles below it, so one kernel scans both. With few features the hulls discard most tiles; with many they mostly
// sort the boxes by class.
#pragma once

#include <algorithm>

#include "kernels/kernels.h"
#include "storage/corners.h"

namespace mlbench {

// What a tree by class sorts on. Points are kept apart from boxes: a tile of points takes half as long to scan, and
// one without points has a least size that shortens every query's reach.
constexpr int32_t key_of(int32_t label, bool point) { return 2 * label + !point; }

// A box or a hull: its corners' codes, the least size and the range of keys within it, and its box's or node's id.
struct Entry {
    alignas(8) uint8_t lower[kMaxChunks * kChunk], upper[kMaxChunks * kChunk];
    float size;
    int32_t first, last, id;
};

// The boxes of a whole tree, by id.
struct Entries {
    std::vector<uint8_t> lower, upper;  // upper is empty for points
    std::vector<float> sizes;
    std::vector<int32_t> keys;
};

// The slot with the least distance among the bits set in `slots`, of which there is at least one.
inline int nearest_slot(uint64_t slots, const float* distances) {
    uint64_t least = ~uint64_t{0};
    for (; slots; slots &= slots - 1) {
        const int slot = lowest_bit(slots);
        least = std::min(least, uint64_t(int32_t(distances[slot])) * kTile + slot);
    }
    return int(least % kTile);
}

class Tree {
public:
    struct Node {
        alignas(64) float sizes[kTile] = {};
        int32_t first[kTile] = {}, last[kTile] = {}, ids[kTile] = {};  // ids of boxes in a leaf, else of nodes
        int64_t place = -1;                                            // node * kTile + slot in the parent
        int32_t count = 0;
        bool leaf = true;
    };

    enum class Layout {
        spatial,   // by position alone
        by_class,  // by key, then by position
        appended,  // the same when built, but new boxes fill tiles in order of arrival: wide queries read most tiles
    };

    Tree(size_t chunks, bool points, Layout layout);

    void clear();
    // Packs these boxes in place of the present ones.
    void build(const Entries& entries, int threads);
    void repack(int threads);
    // Adds a box, or replaces the one with its id. Ids arrive in order.
    void set(const Entry& entry);
    // Adds a box without keeping track of its id, which may come again.
    void insert(const Entry& entry);

    // Prefetches what `set` will touch, and what a scan of a node reads first.
    void prefetch_box(int32_t id) const;
    void prefetch_node(int32_t at) const {
        const uint8_t* lower = codes_.data() + at * 2 * tile_bytes();
        prefetch(&nodes_[at].count, 1);
        prefetch(nodes_[at].sizes, sizeof Node::sizes);
        prefetch(lower, tile_bytes());
        if (!points_) prefetch(lower + tile_bytes(), tile_bytes());
    }

    int32_t root() const { return root_; }
    const Node& node(int32_t at) const { return nodes_[at]; }
    Tile tile(int32_t at) const {
        const Node& node = nodes_[at];
        const uint8_t* lower = codes_.data() + at * 2 * tile_bytes();
        return {lower, node.leaf && points_ ? lower : lower + tile_bytes(), node.sizes, chunks_, node.count};
    }

private:
    size_t tile_bytes() const { return kTile * chunks_ * kChunk; }
    int32_t add_nodes(size_t count, bool leaf);
    Entry get(int32_t at, int slot) const;
    void put(int32_t at, int slot, const Entry& entry);
    Entry hull(int32_t at) const;
    bool cover(int32_t at, int slot, const Entry& entry);
    void widen_above(int32_t at, const Entry& entry);
    void remove(int32_t at, int slot);
    int child_for(int32_t at, const Entry& entry) const;
    void add(int32_t at, const Entry& entry);
    template <class Centre, class Key>
    void median_split(uint64_t* order, size_t count, size_t middle, Centre centre, Key key_at) const;

    size_t chunks_;
    bool points_, by_class_, appended_;
    int32_t root_ = 0;
    std::vector<Node> nodes_;
    Aligned<uint8_t> codes_;
    std::vector<int64_t> places_;  // by box id
};

}  // namespace mlbench
