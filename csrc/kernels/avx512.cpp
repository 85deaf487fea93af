// The loops that gain from AVX-512 (F, BW and VNNI). The rest of this table is AVX2's.
#ifdef __x86_64__
#include <immintrin.h>

#include <cstring>

#include "kernels/kernels.h"

#define KERNEL __attribute__((target("avx512f,avx512bw,avx512vnni")))

namespace mlbench {
namespace {

// The distances of eight boxes, one in the low half of each 64-bit lane.
template <bool kSquared, bool kPoints, size_t kChunks>
KERNEL inline __m512i eight_boxes(const __m512i* x, const uint8_t* lower, const uint8_t* upper) {
    __m512i sum = _mm512_setzero_si512();
    for (size_t c = 0; c < kChunks; ++c) {
        const __m512i u = _mm512_load_si512(lower + c * 64), v = kPoints ? u : _mm512_load_si512(upper + c * 64);
        if (kSquared) {  // gaps saturate, which only lowers a bound
            const __m512i gap = _mm512_min_epu8(_mm512_or_si512(_mm512_subs_epu8(u, x[c]), _mm512_subs_epu8(x[c], v)),
                                                _mm512_set1_epi8(127));
            sum = _mm512_dpbusd_epi32(sum, gap, gap);
        } else {
            sum = _mm512_add_epi32(sum,
                                   _mm512_sad_epu8(x[c], kPoints ? u : _mm512_min_epu8(_mm512_max_epu8(x[c], u), v)));
        }
    }
    return kSquared ? _mm512_add_epi32(sum, _mm512_bsrli_epi128(sum, 4)) : sum;
}

template <bool kSquared, bool kPoints, size_t kChunks>
KERNEL inline __attribute__((always_inline)) uint64_t scan_one(const Tile& tile, const uint8_t* code,
                                                               const Limits<float>& limits, float* distances) {
    __m512i x[kChunks + 1] = {};
    for (size_t c = 0; c < kChunks; ++c) x[c] = _mm512_set1_epi64(chunk_of(code, c));
    const __m512i in_order = _mm512_setr_epi32(0, 8, 2, 10, 4, 12, 6, 14, 16, 24, 18, 26, 20, 28, 22, 30);
    const __m512 cost = _mm512_set1_ps(limits.cost), base = _mm512_set1_ps(limits.base);
    const __m512 slope = _mm512_set1_ps(limits.slope);
    uint64_t within = 0;
#pragma GCC unroll 4
    for (int slot = 0; slot < kTile; slot += 16) {
        if (slot >= tile.count) break;
        const size_t at = slot * kChunks * kChunk, next = at + kChunks * 64;
        const __m512 distance = __builtin_convertvector(
            __v16si(_mm512_permutex2var_epi32(
                eight_boxes<kSquared, kPoints, kChunks>(x, tile.lower + at, tile.upper + at), in_order,
                eight_boxes<kSquared, kPoints, kChunks>(x, tile.lower + next, tile.upper + next))),
            __m512);
        const __m512 size = _mm512_loadu_ps(tile.sizes + slot);
        const __m512 limit = kPoints ? _mm512_maskz_min_ps(0xffff, cost, base)
                                     : _mm512_maskz_min_ps(0xffff, cost - size, _mm512_fnmadd_ps(slope, size, base));
        within |= uint64_t{_mm512_cmp_ps_mask(distance, limit, _CMP_LE_OQ)} << slot;
        _mm512_storeu_ps(distances + slot, distance);
    }
    return within & used_slots(tile.count);
}

#include "kernels/scan_tile.h"

template <size_t kChunks>
KERNEL uint64_t screen(const Tile& tile, const TileQuery* queries, uint64_t active) {
    // For each eight boxes: their sizes less their radii, then their centres.
    __m512i boxes[kTile / 8][1 + kChunks];
    const __m512i in_lanes = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
    const size_t count = round_up(tile.count, 16) / 8;
    for (size_t b = 0; b < count; ++b) {
        const __m512 sizes =
            _mm512_maskz_min_ps(0xff, _mm512_maskz_loadu_ps(0xff, tile.sizes + 8 * b), _mm512_set1_ps(1e6));
        boxes[b][0] = _mm512_maskz_permutexvar_epi32(0x5555, in_lanes, _mm512_maskz_cvttps_epi32(0xff, sizes));
        for (size_t c = 0, at = b * kChunks * 64; c < kChunks; ++c, at += 64) {
            const __m512i lower = _mm512_load_si512(tile.lower + at);
            boxes[b][1 + c] = _mm512_avg_epu8(lower, _mm512_load_si512(tile.upper + at));  // rounds up
            boxes[b][0] = _mm512_sub_epi32(boxes[b][0], _mm512_sad_epu8(boxes[b][1 + c], lower));
        }
    }
    uint64_t passed = 0;
    for (; active; active &= active - 1) {
        const int i = lowest_bit(active);
        __m512i x[kChunks + 1] = {}, least[2] = {_mm512_set1_epi32(INT32_MAX), _mm512_set1_epi32(INT32_MAX)};
        for (size_t c = 0; c < kChunks; ++c) x[c] = _mm512_set1_epi64(chunk_of(queries[i].code, c));
#pragma GCC unroll 4
        for (size_t b = 0; b < kTile / 8; b += 2) {
            if (b >= count) break;
            for (size_t half = 0; half < 2; ++half) {
                __m512i cost = boxes[b + half][0];
                for (size_t c = 0; c < kChunks; ++c)
                    cost = _mm512_add_epi32(cost, _mm512_sad_epu8(x[c], boxes[b + half][1 + c]));
                least[half] = _mm512_maskz_min_epi32(0xffff, least[half], cost);
            }
        }
        const __m512 cost =
            __builtin_convertvector(__v16si(_mm512_maskz_min_epi32(0xffff, least[0], least[1])), __m512);
        passed |=
            uint64_t{_mm512_mask_cmp_ps_mask(0x5555, cost, _mm512_set1_ps(queries[i].limits.cost), _CMP_LE_OQ) != 0}
            << i;
    }
    return passed;
}

uint64_t tile_screen(const Tile& tile, const TileQuery* queries, uint64_t active) {
    return with_shape(tile, [&](auto, auto chunks) { return screen<chunks>(tile, queries, active); });
}

// Two vectors' neighbouring lanes, added.
KERNEL inline __m512i add_pairs(__m512i a, __m512i b) {
    const __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return _mm512_add_epi32(_mm512_permutex2var_epi32(a, even, b),
                            _mm512_permutex2var_epi32(a, _mm512_add_epi32(even, _mm512_set1_epi32(1)), b));
}

KERNEL void dots(const int16_t* a, size_t a_rows, const int16_t* b, size_t b_rows, size_t n, int32_t* out) {
    for (size_t i = 0; i < a_rows; i += 4)
        for (size_t j = 0; j < b_rows; j += 4) {
            __m512i sums[16] = {};
            for (size_t k = 0; k < n; k += 32) {
#pragma GCC unroll 16
                for (size_t s = 0; s < 16; ++s) {
                    // By hand, because GCC 12 copies the sum to and from another register around the intrinsic.
                    const __m512i left = _mm512_loadu_si512(a + (i + s / 4) * n + k),
                                  right = _mm512_loadu_si512(b + (j + s % 4) * n + k);
                    asm("vpdpwssd %2, %1, %0" : "+v"(sums[s]) : "v"(left), "v"(right));
                }
            }
            __m512i rows[4];
#pragma GCC unroll 4
            for (size_t r = 0; r < 4; ++r)
                rows[r] =
                    add_pairs(add_pairs(sums[4 * r], sums[4 * r + 1]), add_pairs(sums[4 * r + 2], sums[4 * r + 3]));
            int32_t totals[16];
            _mm512_storeu_si512(totals, add_pairs(add_pairs(rows[0], rows[1]), add_pairs(rows[2], rows[3])));
            for (size_t r = 0; r < 4; ++r) std::memcpy(out + (i + r) * b_rows + j, totals + 4 * r, 4 * sizeof(int32_t));
        }
}

}  // namespace

const Kernels& avx512_kernels() {
    static const Kernels table = [] {
        Kernels wider = kAvx2;
        wider.name = "avx512";
        wider.tile_manhattan = scan_tile<false>;
        wider.tile_squared = scan_tile<true>;
        wider.tile_screen = tile_screen;
        wider.dots = dots;
        return wider;
    }();
    return table;
}

}  // namespace mlbench
#endif
