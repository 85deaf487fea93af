#include "storage/rows.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "kernels/kernels.h"
#include "storage/pool.h"

namespace mlbench {

void convert(Row from, void* to, Type type, size_t width) {
    if (from.type == type)
        std::memcpy(to, from.data, width * size_of(type));
    else
        kernels().typed[from.type].convert(from.data, to, type, width);
}

bool fits(Row row, size_t width, Type type) {
    return row.type <= type || kernels().typed[row.type].fits(row.data, width, type);
}

ColumnStats column_stats(const Matrix& rows, int threads) {
    const size_t width = rows.width, step = std::max<size_t>(1, (size_t{1} << 18) / width);
    if (rows.rows <= step) threads = 1;
    // Narrow rows are read several at a time, as one long row.
    const size_t fold = std::clamp<size_t>(256 / width, 1, std::max<size_t>(rows.rows, 1));
    const ColumnStats empty{kByte, std::vector<double>(fold * width, kInfinity),
                            std::vector<double>(fold * width, -kInfinity)};
    std::vector<ColumnStats> parts(threads, empty);
    parallel_ranges(rows.rows, step, threads, [&](size_t begin, size_t end, int worker) {
        ColumnStats& part = parts[worker];
        const size_t values = (end - begin) * width;
        if (!kernels().typed[rows.type].ranges(rows[begin].data, values, fold * width, part.low.data(),
                                               part.high.data()))
            throw std::invalid_argument("X contains NaN, infinity or a value beyond ±1e100");
        while (!fits(rows[begin], values, part.type)) part.type = static_cast<Type>(part.type + 1);
    });
    ColumnStats all{kByte, std::vector<double>(width, kInfinity), std::vector<double>(width, -kInfinity)};
    for (const ColumnStats& part : parts) {
        all.type = std::max(all.type, part.type);
        for (size_t start = 0; start < fold * width; start += width)
            for (size_t i = 0; i < width; ++i) {
                all.low[i] = std::min(all.low[i], part.low[start + i]);
                all.high[i] = std::max(all.high[i], part.high[start + i]);
            }
    }
    return all;
}

}  // namespace mlbench
