// The loop over a tile's queries. Each instruction set's file includes this after its own scan_one, to inline that.

template <bool kSquared, bool kPoints, size_t kChunks>
KERNEL uint64_t scan_each(const Tile& given, const TileQuery* queries, uint64_t active, TileResults& out) {
    const Tile tile{given.lower, given.upper, given.sizes, kChunks, given.count};  // so that no store can alias it
    uint64_t hits = 0;
    for (; active; active &= active - 1) {
        const int i = lowest_bit(active);
        out.slots[i] = scan_one<kSquared, kPoints, kChunks>(tile, queries[i].code, queries[i].limits, out.distances[i]);
        hits |= uint64_t{out.slots[i] != 0} << i;
    }
    return hits;
}

template <bool kSquared>
uint64_t scan_tile(const Tile& tile, const TileQuery* queries, uint64_t active, TileResults& out) {
    return with_shape(tile, [&](auto points, auto chunks) {
        return scan_each<kSquared, points, chunks>(tile, queries, active, out);
    });
}
