#include "storage/items.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "kernels/kernels.h"
#include "storage/pool.h"

namespace mlbench {
namespace {

Corners corners_for(size_t width, Type type) { return Corners(padded(width, type) * size_of(type)); }

// Writes a box's corners into the rows that `to` holds for it.
void store(const Item& item, const Corners& to, size_t id, Type type, size_t width) {
    const size_t used = width * size_of(type);
    const auto write = [&](Row from, uint8_t* row) {
        convert(from, row, type, width);
        std::memset(row + used, 0, to.row_bytes() - used);
    };
    write(item.lower, to[id].lower);
    if (to[id].upper != to[id].lower) write(item.upper, to[id].upper);
}

}  // namespace

double Items::distance(const double* x, size_t id, double* buffer) const {
    const Item box = item(id, buffer);
    const TypedKernels& typed = kernels().typed[box.lower.type];
    return norm == Norm::euclidean ? typed.squared(x, box.lower.data, weights.data(), weights.size())
                                   : typed.manhattan(x, box.lower.data, box.upper.data, weights.data(), weights.size());
}

Boxes::Boxes(Norm norm, std::vector<double> feature_weights, bool grow)
    : Items(norm, std::move(feature_weights), grow) {
    if (width == 0 || width > kMaxFeatures)
        throw std::invalid_argument("X has " + std::to_string(width) + " features; the limit is 65,536");
    type_ = std::all_of(&weights[0], &weights[0] + width, [](double weight) { return weight == 1; }) ? kByte : kFloat;
    corners_ = corners_for(width, type_);
}

bool Boxes::widen(Type type) {
    if (type <= type_) return false;
    Corners wider = corners_for(width, type);
    wider.extend(count());
    for (size_t id = 0; id < count(); ++id) {
        if (!is_point(id)) wider.split_corners(id);
        store(item(id), wider, id, type, width);
    }
    corners_ = std::move(wider);
    type_ = type;
    return true;
}

double Boxes::size_of_box(const void* lower, const void* upper) const {
    if (type_ != kByte) return kernels().typed[type_].size(lower, upper, weights.data(), weights.size());
    const auto* top = static_cast<const uint8_t*>(upper);
    return kernels().manhattan(static_cast<const uint8_t*>(lower), top, top, row_bytes());
}

void Boxes::adopt(size_t id, Pair& rows, double size, int32_t label) {
    corners_.adopt(id, rows);
    if (id == count()) {
        sizes_.push_back(size);
        labels_.push_back(label);
    }
    sizes_[id] = size;
}

void Boxes::append(const Matrix& lower, const Matrix& upper, const int32_t* labels, int threads) {
    const size_t first = count();
    corners_.extend(lower.rows);
    labels_.insert(labels_.end(), labels, labels + lower.rows);
    if (grow) {
        sizes_.resize(count());
        for (size_t i = 0; i < lower.rows; ++i)
            if (std::memcmp(lower[i].data, upper[i].data, width * size_of(lower.type)))
                corners_.split_corners(first + i);
    }
    // Each task fills some large pages of its own.
    parallel_ranges(lower.rows, (size_t{4} << 20) / row_bytes(), threads, [&](size_t begin, size_t end, int) {
        for (size_t i = begin, id = first + begin; i < end; ++i, ++id) {
            store({lower[i], upper[i]}, corners_, id, type_, width);
            if (grow) sizes_[id] = size_of_box(corners_[id].lower, corners_[id].upper);
        }
    });
}

}  // namespace mlbench
