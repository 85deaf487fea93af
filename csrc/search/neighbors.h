// Exact nearest neighbours: the shared search over boxes of size zero.
#pragma once

#include "search/drift.h"
#include "search/top_k.h"

namespace mlbench {

class Neighbors {
public:
    Neighbors(Norm norm, size_t width) : points_(norm, std::vector<double>(width, 1.0), false) {}
    Neighbors(const Neighbors&) = delete;

    // `type` holds every value of the rows.
    void add(const Matrix& rows, Type type, const int32_t* labels, int threads);
    void find(const TopKRequest& request, Context& context, int32_t* ids, double* distances) const;

    const Boxes& boxes() const { return points_; }

private:
    Boxes points_;
    std::unique_ptr<Index> index_;
    size_t indexed_rows_ = 0;  // the number of points when the index was built
    DriftMonitor drift_;
};

}  // namespace mlbench
