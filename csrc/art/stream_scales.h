// Each feature's spread, estimated as the rows arrive.
#pragma once

#include <algorithm>
#include <vector>

#include "art/stream_math.h"

namespace mlbench::stream {

// A window's spread is the 80th percentile of the deviations from its median that are not zero. Outliers do not move
// it, and a rare 0/1 flag gets 1. The scale is a running geometric mean of the windows' spreads.
class Scales {
public:
    static constexpr size_t kWindow = 128;

    explicit Scales(size_t width) : window(width * kWindow), log_scales(width), windows_seen(width), inverse(width) {}

    // Takes the stream's row number `rows`, counted from 1. The first window is also measured while it fills.
    void add(const double* x, uint64_t rows) {
        for (size_t f = 0; f < inverse.size(); ++f) window[f * kWindow + (rows - 1) % kWindow] = x[f];
        if (rows % kWindow != 0 && (rows > kWindow || (rows & (rows - 1)) != 0)) return;
        for (size_t f = 0; f < inverse.size(); ++f) {
            const double found = spread(&window[f * kWindow], std::min<uint64_t>(rows, kWindow));
            if (found == 0) continue;
            windows_seen[f] = rows <= kWindow ? 1 : windows_seen[f] + 1;
            average_in(log_scales[f], rough_log2(std::max(found, 1e-100)), windows_seen[f], 1.0 / 32);
        }
        refresh();
    }

    void refresh() {
        for (size_t f = 0; f < inverse.size(); ++f)
            inverse[f] = windows_seen[f] > 0 ? 1 / rough_exp2(log_scales[f]) : 0;
    }

    std::vector<double> window, log_scales, windows_seen;
    std::vector<double> inverse;  // 0 for a feature that has not varied yet

private:
    static double spread(const double* values, size_t count) {
        double sorted[kWindow];
        std::copy_n(values, count, sorted);
        std::nth_element(sorted, sorted + count / 2, sorted + count);
        const double median = sorted[count / 2];
        size_t differing = 0;
        for (size_t i = 0; i < count; ++i) {
            sorted[differing] = std::fabs(values[i] - median);
            differing += values[i] != median;
        }
        if (differing == 0) return 0;
        double* percentile = sorted + (differing - 1) * 4 / 5;
        std::nth_element(sorted, percentile, sorted + differing);
        return *percentile;
    }
};

}  // namespace mlbench::stream
