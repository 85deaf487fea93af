// The inner loops, one table per instruction set. Exact distances are bit-identical in every table.
#pragma once

#include <cstring>
#include <string>
#include <type_traits>

#include "storage/rows.h"

namespace mlbench {

// A tile holds the byte codes of up to 64 boxes, laid out so that one vector has eight features of several.
constexpr int kTile = 64;
constexpr size_t kChunk = 8, kMaxChunks = 6;

// Where a box's first chunk of eight features lies in a tile; its next ones follow every 64 bytes.
// Even slots come before odd ones, the order in which the vector kernels interleave their sums.
constexpr size_t tile_offset(int slot, size_t chunks) {
    return (slot / 8 * chunks * 8 + slot % 2 * 4 + slot % 8 / 2) * kChunk;
}

struct Tile {
    const uint8_t *lower, *upper;  // the same for points, whose sizes are not read
    const float* sizes;
    size_t chunks;
    int count;
};

constexpr uint64_t used_slots(int count) { return count ? ~uint64_t{0} >> (kTile - count) : 0; }

inline int64_t chunk_of(const uint8_t* code, size_t chunk) {
    int64_t bytes;
    std::memcpy(&bytes, code + chunk * kChunk, kChunk);
    return bytes;
}

// Calls scan(points, chunks) with a tile's shape as constants.
template <size_t kChunks = kMaxChunks, class Scan>
uint64_t with_shape(const Tile& tile, Scan scan) {
    if constexpr (kChunks > 0)
        if (tile.chunks < kChunks) return with_shape<kChunks - 1>(tile, scan);
    const std::integral_constant<size_t, kChunks> chunks;
    return tile.lower == tile.upper ? scan(std::true_type{}, chunks) : scan(std::false_type{}, chunks);
}

// A box of size s is of interest up to the distance min(cost - s, base - slope * s).
template <class T>
struct Limits {
    T cost = std::numeric_limits<T>::infinity(), base = std::numeric_limits<T>::infinity(), slope = 0;

    T at(T size) const {
        const T a = cost - size, b = base - slope * size;
        return a < b ? a : b;
    }
};

// A query as the tile kernels see it, and its result for one tile.
struct alignas(64) TileQuery {
    uint8_t code[kMaxChunks * kChunk];
    Limits<float> limits;
};
struct TileResults {
    static constexpr size_t kMaxQueries = 64;
    alignas(64) float distances[kMaxQueries][kTile];  // or lower bounds on them
    uint64_t slots[kMaxQueries];                      // a bit for each box within the query's limits
};

inline int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }

// Baseline x86-64 has no instruction for this, and the compiler's builtin would be a call.
inline int count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return int(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

// What rounding to bytes did to a row, in 256ths: the sums of the moves up, the moves down, and their squares.
struct Rounding {
    int32_t up, down, squares;
};

// Loops over stored values of one type. Distances take padded rows and a weight per feature.
struct TypedKernels {
    double (*manhattan)(const double* x, const void* lower, const void* upper, const double* weights, size_t n);
    double (*squared)(const double* x, const void* point, const double* weights, size_t n);
    double (*size)(const void* lower, const void* upper, const double* weights, size_t n);
    // The corners of the box that learns x at rate beta. For bytes and floats beta is 1.
    void (*grow)(const void* x, const void* lower, const void* upper, double beta, size_t n, void* new_lower,
                 void* new_upper);
    // code = round((x - offset) * scale), clipped to a byte.
    Rounding (*quantise)(const void* x, const double* offset, const double* scale, size_t n, uint8_t* code);
    void (*convert)(const void* from, void* to, Type type, size_t n);
    bool (*fits)(const void* values, size_t n, Type type);
    // Widens low and high by n values in rows of `width`; false if one is NaN or too large.
    bool (*ranges)(const void* values, size_t n, size_t width, double* low, double* high);
};

struct Kernels {
    const char* name;
    // Exact distances between rows of bytes, n a multiple of 32.
    uint32_t (*manhattan)(const uint8_t* x, const uint8_t* lower, const uint8_t* upper, size_t n);
    uint32_t (*squared)(const uint8_t* x, const uint8_t* point, size_t n);
    // The same for many boxes.
    void (*manhattan_each)(const uint8_t* x, const Pair* boxes, size_t count, size_t n, uint32_t* out);
    void (*squared_each)(const uint8_t* x, const Pair* points, size_t count, size_t n, uint32_t* out);
    // Scan a tile for each query that has a bit in `active`, and return the bits of those that found a box.
    uint64_t (*tile_manhattan)(const Tile& tile, const TileQuery* queries, uint64_t active, TileResults& out);
    uint64_t (*tile_squared)(const Tile& tile, const TileQuery* queries, uint64_t active, TileResults& out);
    // A quicker and looser test for many queries, which returns those that tile_manhattan may find a box for. It uses
    // the cost limit alone, and that a box's distance is at least its centre's less its radius.
    uint64_t (*tile_screen)(const Tile& tile, const TileQuery* queries, uint64_t active);
    // A bit for each of a tile's key ranges that has a key from `low` to `high` or, with !inside, any other key.
    uint64_t (*tile_keys)(const int32_t* first, const int32_t* last, int32_t low, int32_t high, bool inside);
    // out[i * b_rows + j] = a[i] . b[j]; a_rows and b_rows are multiples of 4, and n of 32.
    void (*dots)(const int16_t* a, size_t a_rows, const int16_t* b, size_t b_rows, size_t n, int32_t* out);
    // running[8 * i + r] = the sum of rows[r] over the first i features of `order`. `columns` is room for 8 rows.
    void (*running_sums)(const uint8_t* const* rows, const uint16_t* order, size_t width, uint8_t* columns,
                         int32_t* running);
    TypedKernels typed[3];
};

extern const Kernels kPortable;
#ifdef __x86_64__
extern const Kernels kAvx2;
const Kernels& avx512_kernels();
#endif

extern const Kernels* active_kernels;
inline const Kernels& kernels() { return *active_kernels; }

// The instruction sets that this CPU runs, best last. The best is in use until another is chosen.
std::vector<std::string> kernel_names();
void use_kernels(const std::string& name);

}  // namespace mlbench
