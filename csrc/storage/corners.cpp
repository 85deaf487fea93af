#include "storage/corners.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "storage/pool.h"

namespace mlbench {

void Arena::Free::operator()(void* block) const { std::free(block); }

void Arena::reserve(size_t rows, int threads) {
    constexpr size_t kPage = 4096, kHugePage = size_t{2} << 20;
    if (rows * row_bytes_ <= left_) return;
    size_t size = std::max(rows * row_bytes_, std::clamp<size_t>(held_, 16384, 4 * kHugePage));
    // Rows are read in no order, so large pages spare both page faults and TLB misses.
    const bool huge = size >= kHugePage / 4;
    if (huge) size = round_up(size, kHugePage);
    void* block = nullptr;
    if (posix_memalign(&block, huge ? kHugePage : 64, size)) throw std::bad_alloc();
    blocks_.emplace_back(block);
#ifdef MADV_HUGEPAGE
    if (huge) madvise(block, size, MADV_HUGEPAGE);
#endif
    next_ = static_cast<uint8_t*>(block);
    left_ = size;
    held_ += size;
    if (huge && threads > 1)
        parallel_ranges(size, kHugePage, threads, [&](size_t begin, size_t end, int) {
            for (size_t i = begin; i < end; i += kPage) next_[i] = 0;
        });
}

uint8_t* Arena::take(size_t rows) {
    const size_t bytes = rows * row_bytes_;
    reserve(rows, 1);
    left_ -= bytes;
    next_ += bytes;
    return next_ - bytes;
}

void Corners::extend(size_t points) {
    uint8_t* row = arena_.take(points);
    if (points > count()) pairs_.reserve(count() + points);
    for (size_t i = 0; i < points; ++i, row += row_bytes()) pairs_.push_back({row, row});
}

uint8_t* Corners::spare() {
    if (spares_.empty()) return arena_.take(1);
    uint8_t* row = spares_.back();
    spares_.pop_back();
    return row;
}

void Corners::adopt(size_t id, Pair& rows) {
    if (id == count()) {
        uint8_t* row = std::exchange(rows.lower, spare());
        pairs_.push_back({row, row});
    } else {
        if (pairs_[id].lower == pairs_[id].upper) pairs_[id].upper = spare();
        std::swap(pairs_[id], rows);
    }
}

void Corners::set(size_t id, const void* lower, const void* upper) {
    if (id == count()) extend(1);
    if (lower != upper) split_corners(id);
    const Pair& pair = pairs_[id];
    std::memcpy(pair.lower, lower, row_bytes());
    if (pair.upper != pair.lower) std::memcpy(pair.upper, upper, row_bytes());
}

}  // namespace mlbench
