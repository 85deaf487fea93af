// The part of Search that scans every item, without bounds.
#include <algorithm>
#include <numeric>

#include "search/search.h"

namespace mlbench {

void Search::scan(const Query* queries, size_t count) {
    start(queries, count);
    if (index_.items.norm == Norm::euclidean) return scan_euclidean(count);
    const size_t total = index_.items.count(),
                 block = std::clamp<size_t>(32768 / index_.full().row_bytes() / 4 * 4, 8, kTile);
    for (size_t first = 0; first < total; first += block) {
        const size_t n = std::min(block, total - first);
        int32_t all[kTile], admitted[kTile];
        std::iota(all, all + n, int32_t(first));
        for (size_t q = 0; q < count; ++q) {
            const auto admits = [&](int32_t id) { return queries[q].filter.admits(index_.items.label(id)); };
            if (queries[q].filter.classes == Filter::any)
                check_each(cursors_[q], all, n);
            else
                check_each(cursors_[q], admitted, std::copy_if(all, all + n, admitted, admits) - admitted);
        }
    }
}

// |x - p|^2 = |x|^2 + |p|^2 - 2 x.p, exactly, on bytes less 128.
void Search::scan_euclidean(size_t count) {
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
    for (size_t q = 0; q < count; ++q) norms[q] = widen(cursors_[q].row->code.full.data(), &x[q * length]);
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
            Cursor& cursor = cursors_[q];
            for (size_t i = 0; i < block; ++i)
                if (distances[i] <= limits[q] && cursor.filter.admits(index_.items.label(first + i)))
                    check_exact(cursor, int32_t(first + i), distances[i]);
            limits[q] = uint32_t(std::min<double>(full_limit(cursor, 0), UINT32_MAX));
        }
    }
}

}  // namespace mlbench
