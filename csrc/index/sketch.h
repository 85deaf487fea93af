// Short byte codes for rows, whose distances bound the rows' own from below.
//
// A row is first rounded to one byte per feature (the full code). That is projected to a few numbers, which are
// rounded in turn (the coarse and fine codes). Clipping and projecting only shorten distances, and each code
// carries how far rounding moved it, so a bound can discard a box only if full precision would.
#pragma once

#include "index/projection.h"
#include "kernels/kernels.h"
#include "storage/items.h"

namespace mlbench {

enum Level { kCoarseLevel, kFineLevel, kFullLevel, kLevels };

struct Code {
    // How far rounding moved the values, in steps of the level. A Euclidean error is all in `up`.
    struct Error {
        float up, down;
    };
    Aligned<uint8_t> full, fine;
    alignas(8) uint8_t coarse[kMaxChunks * kChunk] = {};
    Error error[kLevels] = {};
};

// Rounds rows to bytes, with one step for every feature.
class Quantiser {
public:
    Quantiser() = default;
    // For bytes, which stay as they are.
    explicit Quantiser(size_t width) : offset_(width, 0.0), scale_(width, 1.0) {}
    // Covers the bulk of a sample. `weights` may be null.
    Quantiser(const std::vector<Row>& sample, size_t width, const double* weights);

    Code::Error encode(Row row, Norm norm, uint8_t* code) const;

    double step = 1, per_step = 1;

private:
    std::vector<double> offset_, scale_;
};

class Sketch {
public:
    struct Scratch {
        ProjectionScratch projection;
        std::vector<double> projected;
    };

    // With `bytes`, full codes are the rows themselves. Without `bounds`, the coarse and fine codes are empty.
    Sketch(const Items& items, const std::vector<Row>& sample, bool bytes, bool bounds, int threads);

    // Encodes up to kBatch rows.
    void encode(const Row* rows, Code* const* codes, size_t count, Scratch& scratch) const;

    // Narrow rows need no projection: their coarse code is the full one.
    static bool is_narrow(size_t width) { return width <= 32; }
    size_t length(Level level) const { return lengths_[level]; }
    // The full level's step is in the items' units, and the others' in full steps.
    double step(Level level) const { return quantisers_[level].step; }
    double per_step(Level level) const { return quantisers_[level].per_step; }

private:
    Code::Error encode_full(Row row, uint8_t* code) const;

    Norm norm_;
    size_t width_;
    bool bytes_;
    std::unique_ptr<Projection> projection_;
    Quantiser quantisers_[kLevels];
    size_t lengths_[kLevels] = {};  // padded
};

}  // namespace mlbench
