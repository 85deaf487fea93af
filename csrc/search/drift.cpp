#include "search/drift.h"

#include <algorithm>

#include "search/top_k.h"

namespace mlbench {
namespace {

constexpr size_t kProbes = 32;
constexpr size_t kMinItems = 256;  // fewer are quick to search with any codes

// The work of finding the nearest other item, summed over the newest items.
size_t probe(const Index& index) {
    const Items& items = index.items;
    std::vector<double> buffer(items.weights.size()), rows(kProbes * items.width);
    for (size_t i = 0; i < kProbes; ++i)
        convert(items.item(items.count() - 1 - i, buffer.data()).lower, &rows[i * items.width], kDouble, items.width);
    return top_k_work(index, {{rows.data(), kDouble, kProbes, items.width}, 2});
}

size_t next_check(size_t count) { return count + std::max<size_t>(count / 32, 128); }

}  // namespace

void DriftMonitor::calibrate(const Index& index) {
    if (baseline_ || index.items.count() < kMinItems) return;
    baseline_ = probe(index);
    next_check_ = next_check(index.items.count());
}

bool DriftMonitor::is_stale(const Index& index) {
    if (!baseline_ || index.items.count() < next_check_) return false;
    next_check_ = next_check(index.items.count());
    return probe(index) > baseline_ + baseline_ / 2;
}

}  // namespace mlbench
