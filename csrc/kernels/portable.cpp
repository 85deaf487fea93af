// Kernels for any CPU.
#include <algorithm>
#include <cmath>

#include "kernels/kernels.h"

#define KERNEL

namespace mlbench {
namespace {

#include "kernels/typed.h"

inline int gap(uint8_t x, uint8_t lower, uint8_t upper) { return std::abs(x - smaller(larger(x, lower), upper)); }

uint32_t manhattan(const uint8_t* x, const uint8_t* lower, const uint8_t* upper, size_t n) {
    uint32_t sum = 0;
    for (size_t i = 0; i < n; ++i) sum += gap(x[i], lower[i], upper[i]);
    return sum;
}

uint32_t squared(const uint8_t* x, const uint8_t* point, size_t n) {
    uint32_t sum = 0;
    for (size_t i = 0; i < n; ++i) sum += (x[i] - point[i]) * (x[i] - point[i]);
    return sum;
}

template <bool kSquared>
void each(const uint8_t* x, const Pair* boxes, size_t count, size_t n, uint32_t* out) {
    for (size_t i = 0; i < count; ++i)
        out[i] = kSquared ? squared(x, boxes[i].lower, n) : manhattan(x, boxes[i].lower, boxes[i].upper, n);
}

template <bool kSquared, bool kPoints, size_t kChunks>
uint64_t scan_one(const Tile& tile, const uint8_t* x, const Limits<float>& limits, float* distances) {
    uint8_t broadcast[kTile * kChunk];  // each chunk of x eight times over, to lie beside eight boxes
    for (size_t i = 0; i < kChunks * 8; ++i) std::copy_n(x + i / 8 * kChunk, kChunk, broadcast + i * kChunk);
    uint64_t within = 0;
    for (int first = 0; first < tile.count; first += 8) {
        const size_t start = tile_offset(first, kChunks);
        std::conditional_t<kSquared, uint32_t, uint16_t> sums[64] = {};
        for (size_t at = 0; at < kChunks * 64; at += 64)
            for (size_t i = 0; i < 64; ++i) {
                const int d = gap(broadcast[at + i], tile.lower[start + at + i], tile.upper[start + at + i]);
                sums[i] += kSquared ? d * d : d;
            }
        for (int slot = first; slot < smaller(first + 8, tile.count); ++slot) {
            uint32_t sum = 0;
            for (size_t i = 0; i < kChunk; ++i) sum += sums[tile_offset(slot - first, 1) + i];
            distances[slot] = float(sum);
            within |= uint64_t{distances[slot] <= limits.at(kPoints ? 0 : tile.sizes[slot])} << slot;
        }
    }
    return within;
}

#include "kernels/scan_tile.h"

uint64_t tile_keys(const int32_t* first, const int32_t* last, int32_t low, int32_t high, bool inside) {
    uint64_t found = 0;
    for (int i = 0; i < kTile; ++i)
        found |= uint64_t{inside ? first[i] <= high && low <= last[i] : first[i] < low || high < last[i]} << i;
    return found;
}

void dots(const int16_t* a, size_t a_rows, const int16_t* b, size_t b_rows, size_t n, int32_t* out) {
    for (size_t i = 0; i < a_rows; ++i)
        for (size_t j = 0; j < b_rows; j += 4) {
            int32_t sums[4] = {};
            for (size_t k = 0; k < n; ++k)
                for (size_t row = 0; row < 4; ++row) sums[row] += a[i * n + k] * b[(j + row) * n + k];
            std::copy_n(sums, 4, out + i * b_rows + j);
        }
}

void running_sums(const uint8_t* const* rows, const uint16_t* order, size_t width, uint8_t* columns,
                  int32_t* __restrict running) {
    interleave(rows, width, columns);
    std::fill_n(running, 8, 0);
    for (size_t i = 0; i < width; ++i)
        for (size_t r = 0; r < 8; ++r) running[8 * i + 8 + r] = running[8 * i + r] + columns[8 * order[i] + r];
}

}  // namespace

const Kernels kPortable{"scalar",        manhattan,
                        squared,         each<false>,
                        each<true>,      scan_tile<false>,
                        scan_tile<true>, [](const Tile&, const TileQuery*, uint64_t active) { return active; },
                        tile_keys,       dots,
                        running_sums,    {Typed<uint8_t>::table, Typed<float>::table, Typed<double>::table}};

}  // namespace mlbench
