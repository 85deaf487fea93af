// Fuzzy ARTMAP (Carpenter et al., 1992), simplified for classification.
//
// Boxes keep the caller's own values. Scaling to [0, 1] is a weight on each feature's distance, and the weight is
// exactly 1 for the widest features, so whole numbers on one scale are added without rounding in any type.
#pragma once

#include "art/centres.h"
#include "art/resonance.h"
#include "search/drift.h"

namespace mlbench {

enum class Metric { choice, manhattan, euclidean, mean };

struct Settings {
    double rho, alpha, beta;
    Tracking tracking;
    Metric metric;

    bool operator==(const Settings& other) const {
        return rho == other.rho && alpha == other.alpha && beta == other.beta && tracking == other.tracking &&
               metric == other.metric;
    }
};

class Artmap {
public:
    // Dividing by its span scales a feature.
    Artmap(Range bounds, const std::vector<double>& spans, const Settings& settings);
    Artmap(const Artmap&) = delete;

    void configure(const Settings& settings, int threads);
    // `stats` are the rows' own. If the context throws, the rows before some point have been learned.
    void learn(const Matrix& rows, const ColumnStats& stats, const int32_t* labels, int epochs, Context& context);
    // Fills an empty model. `sums` and `counts` are null unless it keeps means.
    void restore(const Matrix& lower, const Matrix& upper, const int32_t* labels, const double* sums,
                 const int64_t* counts, std::vector<int32_t> categories, int threads);
    // Each row's k best categories by the metric, and their choices or their distances in scaled features.
    void find(TopKRequest request, Context& context, int32_t* ids, double* values) const;

    const Settings& settings() const { return settings_; }
    const Boxes& boxes() const { return boxes_; }
    const Means* means() const { return means_.get(); }
    const std::vector<int32_t>& row_categories() const { return row_categories_; }
    // The bounds, widened to cover what was learned. `choice` predicts on values clipped to it.
    const Range& known() const { return known_; }

private:
    Choice choice() const { return {unit_ * boxes_.width, unit_ * settings_.alpha}; }
    void widen_range(const ColumnStats& stats);
    void index_centres(int threads);
    void finish(size_t first_row, bool whole, int threads);

    const double unit_;  // the widest feature's range
    Settings settings_;
    Range known_;
    Boxes boxes_;
    std::unique_ptr<Index> index_;
    std::unique_ptr<Means> means_;
    std::unique_ptr<Centres> centres_;
    std::unique_ptr<Index> centre_index_;
    std::vector<int32_t> row_categories_;
    size_t indexed_rows_ = 0;  // the rows seen when the index was built
    DriftMonitor drift_, centre_drift_;
};

}  // namespace mlbench
