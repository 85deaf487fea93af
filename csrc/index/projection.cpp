#include "index/projection.h"

#include "kernels/kernels.h"
#include "storage/pool.h"

namespace mlbench {

Aligned<int16_t> centred_columns(const ByteSample& sample, size_t first, size_t count) {
    const size_t length = round_up(sample.rows, 32);
    std::vector<uint32_t> means(count);
    for (size_t row = 0; row < sample.rows; ++row)
        for (size_t i = 0; i < count; ++i) means[i] += sample[row][first + i];
    Aligned<int16_t> columns(round_up(count, 4) * length);
    for (uint32_t& mean : means) mean = uint32_t((mean + sample.rows / 2) / sample.rows);
    for (size_t block = 0; block < sample.rows; block += 32)
        for (size_t i = 0; i < count; ++i)
            for (size_t row = block; row < std::min(block + 32, sample.rows); ++row)
                columns[i * length + row] = int16_t(sample[row][first + i] - int(means[i]));
    return columns;
}

Aligned<int32_t> dot_products(const Aligned<int16_t>& a, const Aligned<int16_t>& b, size_t length, int threads) {
    const size_t a_rows = a.size() / length, b_rows = b.size() / length;
    Aligned<int32_t> products(a_rows * b_rows);
    parallel_ranges(a_rows, 16, threads, [&](size_t begin, size_t end, int) {
        kernels().dots(&a[begin * length], end - begin, b.data(), b_rows, length, &products[begin * b_rows]);
    });
    return products;
}

}  // namespace mlbench
