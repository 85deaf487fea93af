// The best items for each row of a batch.
#pragma once

#include <cmath>
#include <optional>

#include "search/search.h"
#include "storage/pool.h"

namespace mlbench {

// Fuzzy ART's choice function, in the units of the stored values: `capacity` is M and `alpha` α, both scaled.
struct Choice {
    double capacity, alpha;

    double operator()(double size, double distance) const {
        const double room = std::max(capacity - size, 0.0);
        return (room - distance) / (alpha + room);
    }

    // Covers every box whose choice is `value` or more and whose size plus distance is at most `cost`.
    Reach reach(double value, double cost = kInfinity) const {
        const double slope = 1 - value, whole = alpha + capacity;
        if (!std::isfinite(slope * whole)) return {cost};
        return {cost, slope * whole - alpha + 1e-12 * whole * (1 + slope), slope};
    }
};

struct TopKRequest {
    Matrix rows;
    size_t k = 1;
    const int32_t* excluded = nullptr;  // for each row, a label to leave out
    std::optional<Choice> choice{};     // rank by this, highest first, rather than by distance
    const Range* clip = nullptr;
};

// Writes k ids and values (distances or choices) per row, best first, ties to the lowest id; id -1 where there is none.
void top_k(const Index& index, const TopKRequest& request, Context& context, int32_t* ids, double* values);

// What such a search costs, by Search::work.
size_t top_k_work(const Index& index, const TopKRequest& request);

}  // namespace mlbench
