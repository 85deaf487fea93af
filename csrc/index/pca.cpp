// Finds leading principal components by subspace iteration, in 16-bit fixed point.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "index/projection.h"
#include "kernels/kernels.h"

namespace mlbench {
namespace {

constexpr size_t kCoarse = 48, kMaxFine = 96;
constexpr int kIterations = 3;
// The length of a stored component. Its dot product with a row is below 30000 * 255 * sqrt(kMaxFeatures) < 2^31.
constexpr double kLength = 30000;

// Scales each row to the length kLength, and rounds it into a row of `stride`.
template <class T>
Aligned<int16_t> fixed_point(const T* values, size_t rows, size_t width, size_t stride) {
    Aligned<int16_t> out(rows * stride);
    for (size_t row = 0; row < rows; ++row, values += width) {
        double squares = 0;
        for (size_t i = 0; i < width; ++i) squares += double(values[i]) * values[i];
        const double scale = squares > 0 ? kLength / std::sqrt(squares) : 0;
        for (size_t i = 0; i < width; ++i)
            out[row * stride + i] = int16_t(values[i] * scale + (values[i] < 0 ? -0.5 : 0.5));
    }
    return out;
}

// Gram-Schmidt. A row that the earlier ones nearly span becomes zero. width is a multiple of 16.
void orthogonalise(std::vector<float>& rows, size_t width) {
    const auto dot = [&](const float* a, const float* b) {
        float lanes[16] = {};
        for (size_t i = 0; i < width; i += 16)
            for (size_t lane = 0; lane < 16; ++lane) lanes[lane] += a[i + lane] * b[i + lane];
        return std::accumulate(lanes, lanes + 16, 0.0f);
    };
    for (float* row = rows.data(); row < rows.data() + rows.size(); row += width) {
        const float before = dot(row, row);
        for (const float* earlier = rows.data(); earlier < row; earlier += width) {
            const float share = dot(row, earlier);
            for (size_t i = 0; i < width; ++i) row[i] -= share * earlier[i];
        }
        const float after = dot(row, row), scale = after > 1e-7f * before ? 1 / std::sqrt(after) : 0;
        for (size_t i = 0; i < width; ++i) row[i] *= scale;
    }
}

class Pca final : public Projection {
public:
    Pca(const ByteSample& sample, int threads) : stride_(padded(sample.width, kByte)) {
        coarse = std::min(kCoarse, round_up(sample.width, kChunk));
        fine = std::min(kMaxFine, sample.width / 128 * 32);
        const size_t count = coarse + fine, length = round_up(sample.rows, 32);
        const Aligned<int16_t> columns = centred_columns(sample, 0, stride_);
        Aligned<int16_t> rows(length * stride_);
        for (size_t block = 0; block < length; block += 32)
            for (size_t i = 0; i < stride_; ++i)
                for (size_t row = block; row < block + 32; ++row) rows[row * stride_ + i] = columns[i * length + row];

        std::minstd_rand random;
        Aligned<int32_t> scores(count * length);
        for (int32_t& score : scores) score = int32_t(random() % 2001) - 1000;
        for (int iteration = 0;; ++iteration) {
            const auto loadings =
                dot_products(fixed_point(scores.data(), count, length, length), columns, length, threads);
            std::vector<float> basis(loadings.begin(), loadings.end());
            orthogonalise(basis, stride_);
            basis_ = fixed_point(basis.data(), count, stride_, stride_);
            if (iteration == kIterations) break;
            scores = dot_products(basis_, rows, stride_, threads);
        }

        // Rounding leaves the basis not quite orthonormal. Gershgorin's theorem bounds how far it can stretch a row.
        const Aligned<int32_t> gram = dot_products(basis_, basis_, stride_, threads);
        double stretch = 1;
        for (size_t i = 0; i < count; ++i) {
            double sum = 0;
            for (size_t j = 0; j < count; ++j) sum += std::abs(gram[i * count + j]);
            stretch = std::max(stretch, sum);
        }
        scale_ = 1 / std::sqrt(stretch);
    }

    void project(const uint8_t* const* rows, size_t count, double* out, ProjectionScratch& scratch) const override {
        const size_t components = coarse + fine, block = round_up(count, 4);
        scratch.rows.resize(block * stride_);
        scratch.sums.resize(block * components);
        for (size_t row = 0; row < count; ++row) std::copy_n(rows[row], stride_, &scratch.rows[row * stride_]);
        kernels().dots(basis_.data(), components, scratch.rows.data(), block, stride_, scratch.sums.data());
        for (size_t row = 0; row < count; ++row)
            for (size_t i = 0; i < components; ++i) *out++ = scratch.sums[i * block + row] * scale_;
    }

private:
    const size_t stride_;
    Aligned<int16_t> basis_;
    double scale_;
};

}  // namespace

std::unique_ptr<Projection> pca(const ByteSample& sample, int threads) {
    return std::make_unique<Pca>(sample, threads);
}

}  // namespace mlbench
