// Finds groups of features whose sums lose little of the Manhattan distance.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "index/projection.h"
#include "kernels/kernels.h"

namespace mlbench {
namespace {

using Groups = std::vector<std::vector<uint32_t>>;

constexpr size_t kCoarse = 32, kFeaturesPerFine = 5, kMaxFine = 1024;
constexpr size_t kWindow = 1024;  // features compared with one another at a time

// Floats that are not negative order as their bits do, and compilers vectorise a minimum of integers.
size_t argmin(const std::vector<float>& values) {
    int32_t least = INT32_MAX, bits;
    for (const float& value : values) {
        std::memcpy(&bits, &value, sizeof bits);
        least = std::min(least, bits);
    }
    float wanted;
    std::memcpy(&wanted, &least, sizeof wanted);
    return std::find(values.begin(), values.end(), wanted) - values.begin();
}

// Joins variables until `wanted` groups remain. Adding two variables loses what their standard deviations
// cancel, sd(a) + sd(b) - sd(a + b), and the pair that loses least is joined first.
Groups agglomerate(std::vector<float> covariance, size_t n, size_t stride, size_t wanted) {
    constexpr float kGone = std::numeric_limits<float>::infinity();
    Groups groups(n);
    std::vector<float> variance(n), deviation(n), least(n), losses(n);
    std::vector<size_t> partner(n), changed(n, 0), checked(n);
    size_t now = 0;
    const auto measure = [&](size_t a) {
        variance[a] = std::max(covariance[a * stride + a], 0.0f);
        deviation[a] = std::sqrt(variance[a]);
    };
    const auto find_partner = [&](size_t a) {
        const float *row = &covariance[a * stride], own = variance[a], own_deviation = deviation[a];
        for (size_t b = 0; b < n; ++b)
            losses[b] = std::fabs(own_deviation + deviation[b] - std::sqrt(std::fabs(own + variance[b] + 2 * row[b])));
        losses[a] = kGone;
        partner[a] = argmin(losses);
        least[a] = losses[partner[a]];
        checked[a] = now;
    };
    for (size_t a = 0; a < n; ++a) {
        groups[a] = {uint32_t(a)};
        measure(a);
    }
    for (size_t a = 0; a < n; ++a) find_partner(a);
    for (size_t left = n; left > wanted;) {
        const size_t a = argmin(least), b = partner[a];
        if (changed[b] <= checked[a]) {
            float *row = &covariance[a * stride], *other = &covariance[b * stride];
            for (size_t i = 0; i < n; ++i) row[i] += other[i];
            row[a] += row[b];
            for (size_t i = 0; i < n; ++i)
                if (!groups[i].empty()) covariance[i * stride + a] = row[i];
            groups[a].insert(groups[a].end(), groups[b].begin(), groups[b].end());
            groups[b].clear();
            measure(a);
            deviation[b] = least[b] = kGone;
            changed[a] = changed[b] = ++now;
            --left;
        }
        find_partner(a);
    }
    groups.erase(std::remove(groups.begin(), groups.end(), std::vector<uint32_t>{}), groups.end());
    return groups;
}

Groups agglomerate_columns(const Aligned<int16_t>& columns, size_t n, size_t length, size_t wanted, int threads) {
    const Aligned<int32_t> products = dot_products(columns, columns, length, threads);
    return agglomerate({products.begin(), products.end()}, n, round_up(n, 4), wanted);
}

class GroupSums final : public Projection {
public:
    GroupSums(const ByteSample& sample, int threads) {
        const size_t width = sample.width, length = round_up(sample.rows, 32);
        const size_t windows = (width + kWindow - 1) / kWindow;
        const bool two_levels = width >= 4 * kCoarse;
        const size_t wanted =
            two_levels ? std::clamp(round_up(width / kFeaturesPerFine, 32), 2 * kCoarse, kMaxFine) : width;

        // Fine groups within each window of features, and each group's sum over the sample.
        Groups small;
        std::vector<int32_t> sums;
        for (size_t window = 0; window < windows; ++window) {
            const size_t first = window * width / windows, count = (window + 1) * width / windows - first;
            const Aligned<int16_t> columns = centred_columns(sample, first, count);
            for (auto& group : agglomerate_columns(columns, count, length, wanted / windows, threads)) {
                sums.resize(sums.size() + length);
                for (uint32_t& feature : group) {
                    for (size_t i = 0; i < length; ++i)
                        sums[small.size() * length + i] += columns[feature * length + i];
                    feature += uint32_t(first);
                }
                small.push_back(std::move(group));
            }
        }

        // Scaled so that their products fit in 32 bits, those sums are joined in turn.
        const auto [least, most] = std::minmax_element(sums.begin(), sums.end());
        const double scale = std::sqrt(2e9 / length) / std::max({-*least, *most, 1});
        Aligned<int16_t> columns(round_up(small.size(), 4) * length);
        std::transform(sums.begin(), sums.end(), columns.begin(), [&](int32_t sum) { return int16_t(sum * scale); });
        std::vector<Span> fine_spans;
        for (const auto& large : agglomerate_columns(columns, small.size(), length, kCoarse, threads)) {
            const auto begin = uint32_t(order_.size());
            for (uint32_t member : large) {
                fine_spans.push_back({uint32_t(order_.size()), uint32_t(order_.size() + small[member].size())});
                order_.insert(order_.end(), small[member].begin(), small[member].end());
            }
            spans_.push_back({begin, uint32_t(order_.size())});
        }
        coarse = spans_.size();
        if (two_levels) spans_.insert(spans_.end(), fine_spans.begin(), fine_spans.end());
        fine = spans_.size() - coarse;
    }

    void project(const uint8_t* const* rows, size_t count, double* out, ProjectionScratch& scratch) const override {
        const size_t width = order_.size();
        scratch.columns.resize(kBatch * padded(width, kByte));
        scratch.sums.resize(kBatch * (width + 1));
        const uint8_t* eight[kBatch];
        for (size_t row = 0; row < kBatch; ++row) eight[row] = rows[row < count ? row : 0];
        kernels().running_sums(eight, order_.data(), width, scratch.columns.data(), scratch.sums.data());
        const int32_t* sums = scratch.sums.data();
        for (size_t row = 0; row < count; ++row)
            for (const Span& span : spans_) *out++ = sums[kBatch * span.end + row] - sums[kBatch * span.begin + row];
    }

private:
    struct Span {
        uint32_t begin, end;
    };
    std::vector<uint16_t> order_;  // the features, group by group
    std::vector<Span> spans_;
};

}  // namespace

std::unique_ptr<Projection> group_sums(const ByteSample& sample, int threads) {
    return std::make_unique<GroupSums>(sample, threads);
}

}  // namespace mlbench
