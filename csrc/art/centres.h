// A point for each category, for the metrics that predict by Euclidean distance.
#pragma once

#include "storage/items.h"

namespace mlbench {

// The sum and the number of the rows that each category has learned. A category of one row needs no sum.
class Means {
public:
    explicit Means(const Boxes& boxes) : boxes_(boxes), arena_(boxes.width * sizeof(double)) {}

    // Call before the box learns the row; id is the count for a new category.
    void add(size_t id, Row row);
    void restore(const double* sums, const int64_t* counts);
    int64_t count(size_t id) const { return counts_[id]; }
    void sum(size_t id, double* out) const;

private:
    const Boxes& boxes_;
    Arena arena_;
    std::vector<double*> sums_;
    std::vector<int64_t> counts_;
};

// Each category's mean if `means` is given, and otherwise the centre of its box.
class Centres final : public Items {
public:
    Centres(const Boxes& boxes, const Means* means)
        : Items(Norm::euclidean, {&boxes.weights[0], &boxes.weights[0] + boxes.width}, false),
          boxes_(boxes),
          means_(means) {}

    size_t count() const override { return boxes_.count(); }
    Item item(size_t id, double* buffer) const override;
    bool is_point(size_t) const override { return true; }
    int32_t label(size_t id) const override { return boxes_.label(id); }

private:
    const Boxes& boxes_;
    const Means* means_;
};

}  // namespace mlbench
