// The streaming model's loops over every category. Each lane is one category, so no sum depends on the vector width.
#pragma once

#include <cstddef>
#include <cstdint>

#include "art/stream_math.h"

namespace mlbench::stream {

constexpr size_t kBlock = 32;          // categories that are stored together, feature by feature
constexpr double kMinDistance = 0.03;  // added to each distance, so that its logarithm is finite

// score = prior - sharpness * log2(distance) - recency * log2(now - learned_at), over whole blocks.
struct Scan {
    const double *x, *weights, *centres, *learned_at, *log_counts, *log_trust;
    size_t width, blocks;
    double now, sharpness, recency, by_count, by_trust;
};

// Each category's record: fading sums of the rows that fell near it, those of its class and all.
struct Records {
    const int32_t* labels;
    double *agreed, *judged, *log_trust;
    size_t count;
};

inline double log_trust_of(double agreed, double judged) { return rough_log2(agreed + 1) - rough_log2(judged + 2); }

// Room for a value for each category, in whole blocks, and one more candidate.
struct Workspace {
    double *distances, *scores;
    size_t* candidates;
};

struct StreamKernels {
    // Writes each category's distance and score, and finds the k best in order. Ties go to the lower id.
    // Returns how many there are; k is at most kBlock.
    size_t (*best)(const Scan& scan, size_t count, size_t k, const Workspace& space, size_t* found);
    // Adds a row to the record of each category within `radius`. Returns whether any log_trust is below `limit`.
    bool (*judge)(const Records& records, const double* distances, double radius, int32_t label, double limit);
    // The first category with the least log_trust + by_use * (log_count - log2(age)).
    size_t (*weakest)(const Scan& scan, size_t count, double by_use, double* scratch);
};

// Those for the instruction set that the core uses.
const StreamKernels& stream_kernels();

}  // namespace mlbench::stream
