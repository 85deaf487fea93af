// What the search looks through: labelled boxes or points, at full precision.
#pragma once

#include "storage/corners.h"
#include "storage/rows.h"

namespace mlbench {

enum class Norm { manhattan, euclidean };

struct Item {
    Row lower, upper;  // the same row for a point
    bool is_point() const { return lower.data == upper.data; }
};

class Items {
public:
    Items(Norm norm, std::vector<double> feature_weights, bool grow)
        : norm(norm), grow(grow), width(feature_weights.size()), weights(std::move(feature_weights)) {
        weights.resize(padded(width, kDouble));
    }
    virtual ~Items() = default;

    virtual size_t count() const = 0;
    // `buffer` is a zero-padded row of doubles, for items that are computed on demand.
    virtual Item item(size_t id, double* buffer) const = 0;
    virtual bool is_point(size_t id) const = 0;
    virtual int32_t label(size_t id) const = 0;
    // Null unless they grow.
    virtual const double* sizes() const { return nullptr; }
    // The items' own rows, if they are bytes of equal weight.
    virtual const Corners* bytes() const { return nullptr; }

    // The Manhattan distance to a box, or the squared Euclidean distance to a point. x is zero-padded.
    double distance(const double* x, size_t id, double* buffer) const;

    const Norm norm;
    const bool grow;  // if not, the items are points for good
    const size_t width;
    std::vector<double> weights;  // zero-padded
};

// Boxes in the narrowest type that holds their corners exactly.
class Boxes final : public Items {
public:
    Boxes(Norm norm, std::vector<double> weights, bool grow);

    size_t count() const override { return labels_.size(); }
    Item item(size_t id, double* = nullptr) const override {
        return {{corners_[id].lower, type_}, {corners_[id].upper, type_}};
    }
    bool is_point(size_t id) const override { return corners_[id].lower == corners_[id].upper; }
    int32_t label(size_t id) const override { return labels_[id]; }
    const double* sizes() const override { return grow ? sizes_.data() : nullptr; }
    const Corners* bytes() const override { return type_ == kByte ? &corners_ : nullptr; }

    Type type() const { return type_; }
    size_t row_bytes() const { return corners_.row_bytes(); }
    // Moves to a type at least this wide, and says whether that was a change.
    bool widen(Type type);
    // The size of a box with these padded corners, of our type.
    double size_of_box(const void* lower, const void* upper) const;

    void reserve(size_t rows, int threads) { corners_.reserve(rows, threads); }
    // As in Corners.
    Pair lend() { return corners_.lend(); }
    void give_back(Pair rows) { corners_.give_back(rows); }
    void adopt(size_t id, Pair& rows, double size, int32_t label);
    // Adds many boxes, whose values our type must hold.
    void append(const Matrix& lower, const Matrix& upper, const int32_t* labels, int threads);

private:
    Type type_;
    Corners corners_;
    std::vector<double> sizes_;
    std::vector<int32_t> labels_;
};

}  // namespace mlbench
