#include "corners.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace mlbench {

void Arena::Free::operator()(void* block) const { std::free(block); }

uint8_t* Arena::take(size_t rows) {
    constexpr size_t kHugePage = size_t{2} << 20;
    const size_t bytes = rows * row_bytes_;
    if (bytes > left_) {
        size_t size = std::max(bytes, std::clamp<size_t>(held_, 16384, 16 * kHugePage));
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
    }
    left_ -= bytes;
    next_ += bytes;
    return next_ - bytes;
}

void Corners::extend(size_t points) {
    uint8_t* row = arena_.take(points);
    if (points > count()) pairs_.reserve(count() + points);
    for (size_t i = 0; i < points; ++i, row += row_bytes()) pairs_.push_back({row, row});
}

void Corners::set(size_t id, const void* lower, const void* upper) {
    if (id == count()) extend(1);
    if (lower != upper) open(id);
    const Pair& pair = pairs_[id];
    std::memcpy(pair.lower, lower, row_bytes());
    if (pair.upper != pair.lower) std::memcpy(pair.upper, upper, row_bytes());
}

}  // namespace mlbench
