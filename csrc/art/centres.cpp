#include "art/centres.h"

#include <algorithm>

namespace mlbench {

void Means::add(size_t id, Row row) {
    if (id == counts_.size()) {
        sums_.push_back(nullptr);
        counts_.push_back(1);
        return;
    }
    if (!sums_[id]) {
        auto* first = reinterpret_cast<double*>(arena_.take(1));
        sum(id, first);
        sums_[id] = first;
    }
    with_type(row.type, [&, total = sums_[id]](auto zero) {
        const auto* values = static_cast<const decltype(zero)*>(row.data);
        for (size_t i = 0, width = boxes_.width; i < width; ++i) total[i] += values[i];
    });
    ++counts_[id];
}

void Means::restore(const double* sums, const int64_t* counts) {
    counts_.assign(counts, counts + boxes_.count());
    sums_.assign(boxes_.count(), nullptr);
    for (size_t id = 0; id < boxes_.count(); ++id) {
        if (counts[id] == 1) continue;
        sums_[id] = reinterpret_cast<double*>(arena_.take(1));
        std::copy_n(sums + id * boxes_.width, boxes_.width, sums_[id]);
    }
}

void Means::sum(size_t id, double* out) const {
    convert(sums_[id] ? Row{sums_[id], kDouble} : boxes_.item(id).lower, out, kDouble, boxes_.width);
}

Item Centres::item(size_t id, double* buffer) const {
    const Item box = boxes_.item(id);
    if (means_ ? means_->count(id) == 1 : box.is_point()) return {box.lower, box.lower};
    const size_t n = width;
    if (means_) {
        means_->sum(id, buffer);
        const auto rows = double(means_->count(id));
        for (size_t i = 0; i < n; ++i) buffer[i] /= rows;
    } else {
        with_type(box.lower.type, [&](auto zero) {
            const auto* lower = static_cast<const decltype(zero)*>(box.lower.data);
            const auto* upper = static_cast<const decltype(zero)*>(box.upper.data);
            for (size_t i = 0; i < n; ++i) buffer[i] = (double(lower[i]) + upper[i]) * 0.5;
        });
    }
    return {{buffer, kDouble}, {buffer, kDouble}};
}

}  // namespace mlbench
