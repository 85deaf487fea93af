#include "art/artmap.h"

#include <algorithm>
#include <stdexcept>

#include "art/learner.h"

namespace mlbench {
namespace {

std::vector<double> weights_for(const std::vector<double>& spans, double unit) {
    std::vector<double> weights;
    for (double span : spans) {
        if (!(span > 0 && unit / span <= kMaxMagnitude && unit <= 2 * kMaxMagnitude && unit >= 1 / kMaxMagnitude))
            throw std::invalid_argument("feature " + std::to_string(weights.size()) +
                                        " has a range too narrow or too wide to scale; set bounds");
        weights.push_back(unit / span);
    }
    return weights;
}

}  // namespace

Artmap::Artmap(Range bounds, const std::vector<double>& spans, const Settings& settings)
    : unit_(*std::max_element(spans.begin(), spans.end())),
      settings_(settings),
      known_(std::move(bounds)),
      boxes_(Norm::manhattan, weights_for(spans, unit_), true) {
    if (settings.metric == Metric::mean) means_ = std::make_unique<Means>(boxes_);
}

void Artmap::configure(const Settings& settings, int threads) {
    if (settings.metric == Metric::mean && !means_)
        throw std::invalid_argument("metric='mean' needs a new fit: this model was fitted without keeping means");
    const bool same = settings.metric == settings_.metric;
    settings_ = settings;
    if (!same) index_centres(threads);
}

void Artmap::index_centres(int threads) {
    centre_index_.reset();
    centre_drift_ = {};
    if (settings_.metric < Metric::euclidean || !boxes_.count()) return;
    centres_ = std::make_unique<Centres>(boxes_, settings_.metric == Metric::mean ? means_.get() : nullptr);
    centre_index_ = std::make_unique<Index>(*centres_, Matrix{}, false, threads);
}

void Artmap::widen_range(const ColumnStats& stats) {
    for (size_t i = 0; i < boxes_.width; ++i) {
        known_.low[i] = std::min(known_.low[i], stats.low[i]);
        known_.high[i] = std::max(known_.high[i], stats.high[i]);
    }
}

void Artmap::learn(const Matrix& rows, const ColumnStats& stats, const int32_t* labels, int epochs, Context& context) {
    const size_t first = row_categories_.size(), seen = first + rows.rows;
    if (seen > kMaxRows / epochs) throw std::invalid_argument("a model learns at most 2,000,000,000 rows");
    const int threads = rows.rows < 256 ? 1 : context.threads;
    const bool widened = boxes_.widen(settings_.beta == 1 ? stats.type : kDouble);
    bool reindex = !index_ || widened || seen > 2 * indexed_rows_;
    std::optional<Learner> learner;
    const auto start = [&](bool new_index) {
        learner.reset();  // it holds rows that the index has lent
        if (new_index) {
            index_.reset();
            index_ = std::make_unique<Index>(boxes_, rows, true, context.threads);
            indexed_rows_ = seen;
            drift_ = {};
            reindex = true;
        }
        learner.emplace(boxes_, *index_, means_.get(), Rule{choice(), settings_.rho, settings_.tracking},
                        settings_.beta, threads);
    };
    if (!reindex) drift_.calibrate(*index_);
    if (!reindex && centre_index_) centre_drift_.calibrate(*centre_index_);
    start(reindex);
    widen_range(stats);

    row_categories_.resize(seen);
    size_t learned = 0;
    try {
        for (int epoch = 0; epoch < epochs; ++epoch)
            for (size_t next = 0; next < rows.rows;) {
                context.report((epoch + double(next) / rows.rows) / epochs);
                next = learner->advance(rows, labels, next, &row_categories_[first]);
                learned = std::max(learned, next);
                const bool stale = !reindex && drift_.is_stale(*index_);
                if (stale || index_->needs_bounds((epochs - epoch) * rows.rows - next)) start(true);
            }
    } catch (...) {
        row_categories_.resize(first + learned);
        finish(first, true, context.threads);
        throw;
    }
    finish(first, reindex || epochs > 1, context.threads);
}

// Brings the indexes up to date for predicting.
void Artmap::finish(size_t first_row, bool whole, int threads) {
    if (index_) index_->repack_if_grown(true, threads);
    if (whole || !centre_index_ || row_categories_.size() - first_row > boxes_.count() / 4)
        return index_centres(threads);
    for (size_t row = first_row; row < row_categories_.size(); ++row) centre_index_->set_point(row_categories_[row]);
    if (centre_drift_.is_stale(*centre_index_)) index_centres(threads);
}

void Artmap::restore(const Matrix& lower, const Matrix& upper, const int32_t* labels, const double* sums,
                     const int64_t* counts, std::vector<int32_t> categories, int threads) {
    for (const Matrix* corners : {&lower, &upper}) {
        const ColumnStats stats = column_stats(*corners, threads);
        boxes_.widen(stats.type);
        widen_range(stats);
    }
    boxes_.append(lower, upper, labels, threads);
    if (sums) {
        means_ = std::make_unique<Means>(boxes_);
        means_->restore(sums, counts);
    }
    row_categories_ = std::move(categories);
    indexed_rows_ = row_categories_.size();
    index_ = std::make_unique<Index>(boxes_, Matrix{}, true, threads);
    index_centres(threads);
}

void Artmap::find(TopKRequest request, Context& context, int32_t* ids, double* values) const {
    const Index* index = settings_.metric < Metric::euclidean ? index_.get() : centre_index_.get();
    if (!index || !boxes_.count()) throw std::runtime_error("the model's last fit did not finish");
    const Matrix& rows = request.rows;
    const ColumnStats stats = column_stats(rows, context.threads);
    if (settings_.metric == Metric::choice) {
        request.choice = choice();
        for (size_t i = 0; i < rows.width; ++i)
            if (stats.low[i] < known_.low[i] || stats.high[i] > known_.high[i]) request.clip = &known_;
    }
    top_k(*index, request, context, ids, values);
    if (!request.choice) std::for_each(values, values + rows.rows * request.k, [&](double& value) { value /= unit_; });
}

}  // namespace mlbench
