#include "index/sketch.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace mlbench {

Quantiser::Quantiser(const std::vector<Row>& sample, size_t width, const double* weights)
    : offset_(width), scale_(width) {
    // The median of several parts' extremes marks the bulk of a feature, whatever a few outliers do.
    const size_t parts = sample.size() < 200 ? 1 : 5;
    std::vector<double> lows(parts * width, kInfinity), highs(parts * width, -kInfinity), row(width);
    for (size_t n = 0; n < sample.size(); ++n) {
        convert(sample[n], row.data(), kDouble, width);
        double *low = &lows[n % parts * width], *high = &highs[n % parts * width];
        for (size_t i = 0; i < width; ++i) low[i] = std::min(low[i], row[i]);
        for (size_t i = 0; i < width; ++i) high[i] = std::max(high[i], row[i]);
    }
    double bulk = 0, whole = 0;
    std::vector<double> bulk_low(width);
    for (size_t i = 0; i < width; ++i) {
        double low[5], high[5];
        for (size_t part = 0; part < parts; ++part)
            low[part] = lows[part * width + i], high[part] = highs[part * width + i];
        std::nth_element(low, low + parts / 2, low + parts);
        std::nth_element(high, high + parts / 2, high + parts);
        scale_[i] = weights ? weights[i] : 1;
        offset_[i] = *std::min_element(low, low + parts);
        bulk_low[i] = low[parts / 2];
        bulk = std::max(bulk, scale_[i] * (high[parts / 2] - bulk_low[i]));
        whole = std::max(whole, scale_[i] * (*std::max_element(high, high + parts) - offset_[i]));
    }
    const double span = bulk > 0 ? std::min(whole, 1.2 * bulk) : whole;
    step = span > 1e-150 ? span / 255 : 1;
    per_step = 1 / step;
    for (size_t i = 0; i < width; ++i) {
        offset_[i] = std::max(offset_[i], bulk_low[i] - (span - bulk) / scale_[i]);
        scale_[i] /= step;
    }
}

Code::Error Quantiser::encode(Row row, Norm norm, uint8_t* code) const {
    const size_t n = offset_.size();
    const Rounding rounding = kernels().typed[row.type].quantise(row.data, offset_.data(), scale_.data(), n, code);
    // The kernel truncates each value to a 256th of a step. Allowing two of those covers floating-point error too.
    const float truncation = 2.0f * n;
    if (norm == Norm::euclidean) return {(std::sqrt(float(rounding.squares)) + std::sqrt(2 * truncation)) / 256, 0};
    return {(rounding.up + truncation / 2) / 256, (rounding.down + truncation) / 256};
}

Sketch::Sketch(const Items& items, const std::vector<Row>& sample, bool bytes, bool bounds, int threads)
    : norm_(items.norm), width_(items.width), bytes_(bytes) {
    quantisers_[kFullLevel] = bytes ? Quantiser(width_) : Quantiser(sample, width_, items.weights.data());
    lengths_[kFullLevel] = padded(width_, kByte);
    if (!bounds) return;
    if (is_narrow(width_)) {
        lengths_[kCoarseLevel] = round_up(width_, kChunk);
        return;
    }

    ByteSample codes{Aligned<uint8_t>(sample.size() * length(kFullLevel)), sample.size(), width_};
    std::vector<const uint8_t*> rows;
    for (size_t i = 0; i < sample.size(); ++i) {
        encode_full(sample[i], &codes.values[i * length(kFullLevel)]);
        rows.push_back(codes[i]);
    }
    projection_ = norm_ == Norm::euclidean ? pca(codes, threads) : group_sums(codes, threads);

    const size_t coarse = projection_->coarse, fine = projection_->fine;
    std::vector<double> projected(rows.size() * (coarse + fine));
    ProjectionScratch scratch;
    for (size_t i = 0; i < rows.size(); i += kBatch)
        projection_->project(&rows[i], std::min(kBatch, rows.size() - i), &projected[i * (coarse + fine)], scratch);
    const auto quantiser = [&](size_t first, size_t count) {
        std::vector<Row> part;
        for (size_t i = 0; i < rows.size(); ++i)
            part.push_back({projected.data() + i * (coarse + fine) + first, kDouble});
        return Quantiser(part, count, nullptr);
    };
    quantisers_[kCoarseLevel] = quantiser(0, coarse);
    if (fine) quantisers_[kFineLevel] = quantiser(coarse, fine);
    lengths_[kCoarseLevel] = round_up(coarse, kChunk);
    lengths_[kFineLevel] = padded(fine, kByte);
}

Code::Error Sketch::encode_full(Row row, uint8_t* code) const {
    if (!bytes_ || row.type != kByte) return quantisers_[kFullLevel].encode(row, norm_, code);
    std::memcpy(code, row.data, width_);
    return {0, 0};
}

void Sketch::encode(const Row* rows, Code* const* codes, size_t count, Scratch& scratch) const {
    const uint8_t* full[kBatch];
    for (size_t i = 0; i < count; ++i) {
        Code& code = *codes[i];
        code.full.resize(length(kFullLevel));
        code.error[kFullLevel] = encode_full(rows[i], code.full.data());
        full[i] = code.full.data();
        if (is_narrow(width_)) std::memcpy(code.coarse, full[i], 32);
    }
    if (!projection_) return;
    const size_t coarse = projection_->coarse, fine = projection_->fine;
    scratch.projected.resize(kBatch * (coarse + fine));
    projection_->project(full, count, scratch.projected.data(), scratch.projection);
    for (size_t i = 0; i < count; ++i) {
        Code& code = *codes[i];
        const double* values = &scratch.projected[i * (coarse + fine)];
        code.fine.resize(length(kFineLevel));
        code.error[kCoarseLevel] = quantisers_[kCoarseLevel].encode({values, kDouble}, norm_, code.coarse);
        code.error[kFineLevel] = quantisers_[kFineLevel].encode({values + coarse, kDouble}, norm_, code.fine.data());
    }
}

}  // namespace mlbench
