#include "search/neighbors.h"

#include <stdexcept>

namespace mlbench {

void Neighbors::add(const Matrix& rows, Type type, const int32_t* labels, int threads) {
    const size_t first = points_.count();
    if (first + rows.rows > kMaxRows) throw std::invalid_argument("a model holds at most 2,000,000,000 rows");
    std::unique_ptr<Index> index = std::move(index_);  // if memory runs out, no stale index is left behind
    if (points_.widen(type) || first + rows.rows > indexed_rows_ + indexed_rows_ / 2) index.reset();
    if (index) drift_.calibrate(*index);
    points_.append(rows, rows, labels, threads);
    if (index)
        for (size_t id = first; id < points_.count(); ++id) index->set_point(id);
    if (!index || index->needs_bounds(0) || drift_.is_stale(*index)) {
        index.reset();
        index = std::make_unique<Index>(points_, Matrix{}, false, threads);
        indexed_rows_ = points_.count();
        drift_ = {};
    }
    index_ = std::move(index);
}

void Neighbors::find(const TopKRequest& request, Context& context, int32_t* ids, double* distances) const {
    if (!index_) throw std::runtime_error("the model's last fit did not finish");
    if (request.rows.type != kByte) column_stats(request.rows, context.threads);
    top_k(*index_, request, context, ids, distances);
}

}  // namespace mlbench
