// Storage for the two corners of many boxes. A point keeps one row until it first grows.
#pragma once

#include <memory>

#include "storage/rows.h"

namespace mlbench {

// Starts to fetch a row. Past a kilobyte the CPU follows on by itself.
inline void prefetch(const void* row, size_t bytes) {
    for (size_t i = 0; i < bytes && i < 1024; i += 64) __builtin_prefetch(static_cast<const char*>(row) + i);
    asm volatile("");  // or GCC finds the function to have no effect, and drops calls to it
}

// Hands out rows that never move.
class Arena {
public:
    explicit Arena(size_t row_bytes = 0) : row_bytes_(row_bytes) {}
    size_t row_bytes() const { return row_bytes_; }
    // Makes room ahead of time, sharing the cost of fresh pages among threads.
    void reserve(size_t rows, int threads);
    uint8_t* take(size_t rows);

private:
    struct Free {
        void operator()(void* block) const;
    };
    std::vector<std::unique_ptr<void, Free>> blocks_;
    size_t row_bytes_, left_ = 0, held_ = 0;
    uint8_t* next_ = nullptr;
};

class Corners {
public:
    explicit Corners(size_t row_bytes = 0) : arena_(row_bytes) {}
    size_t count() const { return pairs_.size(); }
    size_t row_bytes() const { return arena_.row_bytes(); }
    const Pair& operator[](size_t id) const { return pairs_[id]; }

    void reserve(size_t rows, int threads) { arena_.reserve(rows, threads); }
    // Makes room for more points, whose rows the caller then writes.
    void extend(size_t points);
    // Gives a point an upper row of its own.
    void split_corners(size_t id) {
        if (pairs_[id].lower == pairs_[id].upper) pairs_[id].upper = arena_.take(1);
    }
    // Copies whole rows, adding a box if id is the count. `upper` is `lower` itself for a point.
    void set(size_t id, const void* lower, const void* upper);

    // Spare rows let any thread write a box ahead of time, to be put in place without a copy.
    Pair lend() { return {spare(), spare()}; }
    void give_back(Pair rows) { spares_.insert(spares_.end(), {rows.lower, rows.upper}); }
    // Makes lent rows this box's corners or, if id is the count, a new point. Lends others in their place.
    void adopt(size_t id, Pair& rows);

    void prefetch(Pair pair) const {
        mlbench::prefetch(pair.lower, row_bytes());
        if (pair.upper != pair.lower) mlbench::prefetch(pair.upper, row_bytes());
    }

private:
    uint8_t* spare();

    Arena arena_;
    std::vector<Pair> pairs_;
    std::vector<uint8_t*> spares_;
};

}  // namespace mlbench
