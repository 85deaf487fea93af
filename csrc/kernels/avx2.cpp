// Kernels for x86 CPUs with AVX2. Only the functions marked KERNEL are compiled for it.
#ifdef __x86_64__
#include <immintrin.h>

#include <cmath>

#include "kernels/kernels.h"

#define KERNEL __attribute__((target("avx2")))

namespace mlbench {
namespace {

#include "kernels/typed.h"

KERNEL inline __m256i load(const void* at) { return _mm256_loadu_si256(static_cast<const __m256i*>(at)); }

KERNEL inline __m256i sum_gaps(__m256i x, __m256i lower, __m256i upper) {
    return _mm256_sad_epu8(x, _mm256_min_epu8(_mm256_max_epu8(x, lower), upper));
}

KERNEL inline __m256i gaps(__m256i x, __m256i lower, __m256i upper) {
    return _mm256_or_si256(_mm256_subs_epu8(lower, x), _mm256_subs_epu8(x, upper));
}

// Each vector's eight lanes, added.
KERNEL inline __m128i totals(const __m256i (&sums)[4]) {
    const __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]), _mm256_hadd_epi32(sums[2], sums[3]));
    return _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
}

KERNEL inline uint32_t total(__m256i lanes) {
    __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
    sum = _mm_add_epi32(sum, _mm_srli_si128(sum, 8));
    return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_si128(sum, 4)));
}

// What 32 features add to a distance, spread over the lanes.
template <bool kSquared, bool kPoint>
KERNEL inline __m256i terms(__m256i x, const uint8_t* lower, const uint8_t* upper) {
    const __m256i u = load(lower);
    if (!kSquared) return kPoint ? _mm256_sad_epu8(x, u) : sum_gaps(x, u, load(upper));
    const __m256i gap = gaps(x, u, u), even = _mm256_and_si256(gap, _mm256_set1_epi16(0xff)),
                  odd = _mm256_srli_epi16(gap, 8);
    return _mm256_add_epi32(_mm256_madd_epi16(even, even), _mm256_madd_epi16(odd, odd));
}

template <bool kSquared, bool kPoint>
KERNEL inline uint32_t one(const uint8_t* x, const uint8_t* lower, const uint8_t* upper, size_t n) {
    __m256i sum = _mm256_setzero_si256();
    for (size_t i = 0; i < n; i += 32)
        sum = _mm256_add_epi32(sum, terms<kSquared, kPoint>(load(x + i), lower + i, upper + i));
    return total(sum);
}

KERNEL uint32_t manhattan(const uint8_t* x, const uint8_t* lower, const uint8_t* upper, size_t n) {
    return lower == upper ? one<false, true>(x, lower, upper, n) : one<false, false>(x, lower, upper, n);
}

KERNEL uint32_t squared(const uint8_t* x, const uint8_t* point, size_t n) {
    return one<true, true>(x, point, point, n);
}

template <bool kSquared, bool kPoints>
KERNEL inline __m128i four(const uint8_t* x, const Pair* boxes, size_t n) {
    __m256i sums[4] = {};
    for (size_t i = 0; i < n; i += 32)
        for (size_t b = 0; b < 4; ++b)
            sums[b] = _mm256_add_epi32(sums[b],
                                       terms<kSquared, kPoints>(load(x + i), boxes[b].lower + i, boxes[b].upper + i));
    return totals(sums);
}

template <bool kSquared>
KERNEL void each(const uint8_t* x, const Pair* boxes, size_t count, size_t n, uint32_t* out) {
    for (; count >= 4; count -= 4, boxes += 4, out += 4) {
        bool points = true;
        for (size_t b = 0; b < 4 && !kSquared; ++b) points &= boxes[b].lower == boxes[b].upper;
        _mm_storeu_si128(reinterpret_cast<__m128i*>(out),
                         points ? four<kSquared, true>(x, boxes, n) : four<false, false>(x, boxes, n));
    }
    for (size_t b = 0; b < count; ++b) out[b] = one<kSquared, kSquared>(x, boxes[b].lower, boxes[b].upper, n);
}

// The distances of four boxes, one in the low half of each 64-bit lane.
template <bool kSquared, bool kPoints, size_t kChunks>
KERNEL inline __m256i four_boxes(const __m256i* x, const uint8_t* lower, const uint8_t* upper) {
    __m256i sum = _mm256_setzero_si256();
    for (size_t c = 0; c < kChunks; ++c) {
        const __m256i u = load(lower + c * 64), v = kPoints ? u : load(upper + c * 64);
        if (kSquared) {  // gaps and sums saturate, which only lowers a bound
            const __m256i gap = _mm256_min_epu8(gaps(x[c], u, v), _mm256_set1_epi8(127));
            const __m256i squares = _mm256_maddubs_epi16(gap, gap);
            sum = c ? _mm256_adds_epi16(sum, squares) : squares;
        } else {
            sum = _mm256_add_epi32(sum, kPoints ? _mm256_sad_epu8(x[c], u) : sum_gaps(x[c], u, v));
        }
    }
    if (!kSquared) return sum;
    sum = _mm256_madd_epi16(sum, _mm256_set1_epi16(1));
    return _mm256_add_epi32(sum, _mm256_srli_epi64(sum, 32));
}

template <bool kSquared, bool kPoints, size_t kChunks>
KERNEL inline __attribute__((always_inline)) uint64_t scan_one(const Tile& tile, const uint8_t* code,
                                                               const Limits<float>& limits, float* distances) {
    __m256i x[kChunks + 1] = {};
    for (size_t c = 0; c < kChunks; ++c) x[c] = _mm256_set1_epi64x(chunk_of(code, c));
    const __m256 cost = _mm256_set1_ps(limits.cost), base = _mm256_set1_ps(limits.base);
    const __m256 slope = _mm256_set1_ps(limits.slope);
    const uint8_t *lower = tile.lower, *upper = tile.upper;
    const float* sizes = tile.sizes;
    const int count = tile.count;
    uint64_t within = 0;
    for (int slot = 0; slot < count; slot += 8, lower += kChunks * 64, upper += kChunks * 64) {
        const __m256i even = four_boxes<kSquared, kPoints, kChunks>(x, lower, upper);
        const __m256i odd = four_boxes<kSquared, kPoints, kChunks>(x, lower + 32, upper + 32);
        const __m256 distance = _mm256_cvtepi32_ps(_mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xaa));
        const __m256 size = kPoints ? _mm256_setzero_ps() : _mm256_loadu_ps(sizes + slot);
        const __m256 limit = _mm256_min_ps(_mm256_sub_ps(cost, size), _mm256_sub_ps(base, _mm256_mul_ps(slope, size)));
        _mm256_storeu_ps(distances + slot, distance);
        within |= uint64_t(_mm256_movemask_ps(_mm256_cmp_ps(distance, limit, _CMP_LE_OQ))) << slot;
    }
    return within & used_slots(count);
}

#include "kernels/scan_tile.h"

template <size_t kChunks>
KERNEL uint64_t screen(const Tile& tile, const TileQuery* queries, uint64_t active) {
    // For each four boxes: their sizes less their radii, then their centres.
    __m256i boxes[kTile / 4][1 + kChunks];
    const size_t count = round_up(tile.count, 8) / 4;
    for (size_t b = 0; b < count; ++b) {
        const __m256i sizes =
            _mm256_cvttps_epi32(_mm256_min_ps(_mm256_loadu_ps(tile.sizes + b / 2 * 8), _mm256_set1_ps(1e6)));
        boxes[b][0] = b % 2 ? _mm256_srli_epi64(sizes, 32) : sizes;
        for (size_t c = 0, at = b / 2 * kChunks * 64 + b % 2 * 32; c < kChunks; ++c, at += 64) {
            boxes[b][1 + c] = _mm256_avg_epu8(load(tile.lower + at), load(tile.upper + at));  // rounds up
            boxes[b][0] = _mm256_sub_epi32(boxes[b][0], _mm256_sad_epu8(boxes[b][1 + c], load(tile.lower + at)));
        }
    }
    uint64_t passed = 0;
    for (; active; active &= active - 1) {
        const int i = lowest_bit(active);
        __m256i x[kChunks + 1] = {}, least[2] = {_mm256_set1_epi32(INT32_MAX), _mm256_set1_epi32(INT32_MAX)};
        for (size_t c = 0; c < kChunks; ++c) x[c] = _mm256_set1_epi64x(chunk_of(queries[i].code, c));
        for (size_t b = 0; b < count; b += 2)
            for (size_t half = 0; half < 2; ++half) {
                __m256i cost = boxes[b + half][0];
                for (size_t c = 0; c < kChunks; ++c)
                    cost = _mm256_add_epi32(cost, _mm256_sad_epu8(x[c], boxes[b + half][1 + c]));
                least[half] = _mm256_min_epi32(least[half], cost);
            }
        const __m256 cost = _mm256_cvtepi32_ps(_mm256_min_epi32(least[0], least[1]));
        const int within = _mm256_movemask_ps(_mm256_cmp_ps(cost, _mm256_set1_ps(queries[i].limits.cost), _CMP_LE_OQ));
        passed |= uint64_t{(within & 0x55) != 0} << i;
    }
    return passed;
}

uint64_t tile_screen(const Tile& tile, const TileQuery* queries, uint64_t active) {
    return with_shape(tile, [&](auto, auto chunks) { return screen<chunks>(tile, queries, active); });
}

KERNEL uint64_t tile_keys(const int32_t* first, const int32_t* last, int32_t low, int32_t high, bool inside) {
    const int32_t *highest = inside ? first : last, *lowest = inside ? last : first;
    uint64_t outside = 0;
    for (int i = 0; i < kTile; i += 8) {
        const __m256i out = _mm256_or_si256(_mm256_cmpgt_epi32(load(highest + i), _mm256_set1_epi32(high)),
                                            _mm256_cmpgt_epi32(_mm256_set1_epi32(low), load(lowest + i)));
        outside |= uint64_t(_mm256_movemask_ps(_mm256_castsi256_ps(out))) << i;
    }
    return inside ? ~outside : outside;
}

KERNEL void dots(const int16_t* a, size_t a_rows, const int16_t* b, size_t b_rows, size_t n, int32_t* out) {
    for (size_t i = 0; i < a_rows; i += 2)
        for (size_t j = 0; j < b_rows; j += 4) {
            __m256i sums[2][4] = {};
            for (size_t k = 0; k < n; k += 16) {
                const __m256i left[2] = {load(a + i * n + k), load(a + (i + 1) * n + k)};
                for (size_t c = 0; c < 4; ++c) {
                    const __m256i right = load(b + (j + c) * n + k);
                    for (size_t r = 0; r < 2; ++r)
                        sums[r][c] = _mm256_add_epi32(sums[r][c], _mm256_madd_epi16(left[r], right));
                }
            }
            for (size_t r = 0; r < 2; ++r)
                _mm_storeu_si128(reinterpret_cast<__m128i*>(out + (i + r) * b_rows + j), totals(sums[r]));
        }
}

KERNEL void running_sums(const uint8_t* const* rows, const uint16_t* order, size_t width, uint8_t* columns,
                         int32_t* running) {
    interleave(rows, width, columns);
    auto* out = reinterpret_cast<__m256i*>(running);
    __m256i sums = _mm256_setzero_si256();
    _mm256_storeu_si256(out, sums);
    for (size_t i = 0; i < width; ++i) {
        sums = _mm256_add_epi32(sums, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(chunk_of(columns, order[i]))));
        _mm256_storeu_si256(++out, sums);
    }
}

}  // namespace

const Kernels kAvx2{"avx2",          manhattan,
                    squared,         each<false>,
                    each<true>,      scan_tile<false>,
                    scan_tile<true>, tile_screen,
                    tile_keys,       dots,
                    running_sums,    {Typed<uint8_t>::table, Typed<float>::table, Typed<double>::table}};

}  // namespace mlbench
#endif
