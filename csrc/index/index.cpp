#include "index/index.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "storage/pool.h"

namespace mlbench {

bool bounds_enabled = true;

namespace {

// Choosing a projection costs about as much as 300,000 exact distances, and principal components several times that.
bool worth_bounds(const Items& items, size_t upcoming) {
    const size_t count = items.count();
    if (!bounds_enabled || Sketch::is_narrow(items.width)) return bounds_enabled;
    return items.norm == Norm::euclidean ? count >= 3000 : count >= 600 || (count >= 64 && count * upcoming >= 300000);
}

Sketch fit_sketch(const Items& items, const Matrix& upcoming, int threads) {
    const size_t total = items.count() + upcoming.rows, stride = items.weights.size();
    const size_t count = std::min(total, std::clamp<size_t>(total / 16, 256, 1024));
    const std::unique_ptr<double[]> buffers(new double[items.count() ? count * stride : 0]);  // mostly left untouched
    std::vector<Row> sample;
    for (size_t n = 0; n < count; ++n) {
        // One row from each stretch, at a varying place in it, so that periodic data is not sampled in phase.
        const size_t begin = n * total / count, i = begin + n * 2654435761u % 65521 % ((n + 1) * total / count - begin);
        sample.push_back(i < items.count() ? items.item(i, &buffers[n * stride]).lower : upcoming[i - items.count()]);
    }
    return Sketch(items, sample, items.bytes() != nullptr, worth_bounds(items, upcoming.rows), threads);
}

void track_max_error(float* error, const Code& lower, const Code& upper) {
    for (int level = 0; level < kLevels; ++level) {
        const float move = lower.error[level].up + upper.error[level].down;
        if (move > error[level]) error[level] = move;
    }
}

Tree::Layout layout_for(size_t width, bool by_class) {
    if (!by_class || width <= kChunk) return Tree::Layout::spatial;
    return Sketch::is_narrow(width) ? Tree::Layout::by_class : Tree::Layout::appended;
}

const uint8_t* code_at(const Code& code, Level level) {
    return level == kFineLevel ? code.fine.data() : code.full.data();
}

}  // namespace

Index::Index(const Items& items, const Matrix& upcoming, bool by_class, int threads)
    : items(items),
      sketch(fit_sketch(items, upcoming, threads)),
      layout(layout_for(items.width, by_class)),
      tree(empty_tree()),
      packed_(items.count()) {
    const size_t count = items.count(), length = sketch.length(kCoarseLevel);
    const bool points = !items.grow;
    for (Level level : {kFineLevel, kFullLevel}) {
        if (!stores(level)) continue;
        codes_[level] = Corners(sketch.length(level));
        codes_[level].extend(count);
        for (size_t id = 0; id < count && !points; ++id)
            if (!items.is_point(id)) codes_[level].split_corners(id);
    }

    Entries entries{std::vector<uint8_t>(count * length), std::vector<uint8_t>(points ? 0 : count * length),
                    std::vector<float>(points ? 0 : count), std::vector<int32_t>(count)};
    constexpr size_t kStep = 1024;
    std::vector<std::array<float, kLevels>> errors((count + kStep - 1) / kStep);
    parallel_ranges(count, kStep, threads, [&](size_t begin, size_t end, int) {
        Sketch::Scratch scratch;
        std::vector<double> buffers(kBatch * items.weights.size());
        Code codes[2][kBatch];
        for (size_t first = begin; first < end; first += kBatch) {
            const size_t batch = std::min(kBatch, end - first);
            Row rows[2][kBatch];
            Code* targets[2][kBatch];
            const Code* uppers[kBatch];
            size_t boxes = 0;
            for (size_t i = 0; i < batch; ++i) {
                const Item item = items.item(first + i, &buffers[i * items.weights.size()]);
                rows[0][i] = item.lower;
                uppers[i] = targets[0][i] = &codes[0][i];
                if (item.is_point()) continue;
                rows[1][boxes] = item.upper;
                uppers[i] = targets[1][boxes++] = &codes[1][i];
            }
            sketch.encode(rows[0], targets[0], batch, scratch);
            if (boxes) sketch.encode(rows[1], targets[1], boxes, scratch);
            for (size_t i = 0, id = first; i < batch; ++i, ++id) {
                const Code &lower = codes[0][i], &upper = *uppers[i];
                track_max_error(errors[begin / kStep].data(), lower, upper);
                for (Level level : {kFineLevel, kFullLevel})
                    if (stores(level)) codes_[level].set(id, code_at(lower, level), code_at(upper, level));
                entries.keys[id] = key(id);
                std::copy_n(lower.coarse, length, entries.lower.data() + id * length);
                if (points) continue;
                std::copy_n(upper.coarse, length, entries.upper.data() + id * length);
                entries.sizes[id] = coarse_size(id);
            }
        }
    });
    for (const auto& part : errors)
        for (int level = 0; level < kLevels; ++level) error[level] = std::max(error[level], part[level]);
    tree.build(entries, threads);
}

bool Index::needs_bounds(size_t upcoming) const {
    return !sketch.length(kCoarseLevel) && worth_bounds(items, upcoming);
}

bool Index::stores(Level level) const { return level == kFineLevel ? sketch.length(level) > 0 : has_full() && !bytes_; }

float Index::coarse_size(size_t id) const {
    const double* sizes = items.sizes();
    return sizes ? float(std::min(sizes[id] / (sketch.step(kFullLevel) * sketch.step(kCoarseLevel)), 1e30)) : 0;
}

// A spatial tree mixes points with boxes anyway, and without the difference more of its nodes have a single key.
int32_t Index::key(size_t id) const {
    return key_of(items.label(id), !items.grow || (layout != Tree::Layout::spatial && items.is_point(id)));
}

Tree Index::empty_tree() const { return Tree(sketch.length(kCoarseLevel) / kChunk, !items.grow, layout); }

Index::Codes Index::lend() {
    Codes codes{};
    if (stores(kFineLevel)) codes.fine = codes_[kFineLevel].lend();
    if (stores(kFullLevel)) codes.full = codes_[kFullLevel].lend();
    return codes;
}

void Index::give_back(const Codes& codes) {
    if (codes.fine.lower) codes_[kFineLevel].give_back(codes.fine);
    if (codes.full.lower) codes_[kFullLevel].give_back(codes.full);
}

void Index::write(Codes& codes, const Code& lower, const Code& upper) const {
    for (const auto& [level, rows] : {std::pair(kFineLevel, codes.fine), std::pair(kFullLevel, codes.full)}) {
        if (!rows.lower) continue;
        std::memcpy(rows.lower, code_at(lower, level), sketch.length(level));
        if (&upper != &lower) std::memcpy(rows.upper, code_at(upper, level), sketch.length(level));
    }
    std::fill_n(codes.error, kLevels, 0.0f);
    track_max_error(codes.error, lower, upper);
    std::memcpy(codes.entry.lower, lower.coarse, sizeof codes.entry.lower);
    std::memcpy(codes.entry.upper, upper.coarse, sizeof codes.entry.upper);
}

const Entry& Index::adopt(size_t id, Codes& codes) {
    for (int level = 0; level < kLevels; ++level)
        if (codes.error[level] > error[level]) error[level] = codes.error[level];
    if (codes.fine.lower) codes_[kFineLevel].adopt(id, codes.fine);
    if (codes.full.lower) codes_[kFullLevel].adopt(id, codes.full);
    Entry& entry = codes.entry;
    entry.size = coarse_size(id);
    entry.first = entry.last = key(id);
    entry.id = int32_t(id);
    tree.set(entry);
    return entry;
}

void Index::set_point(size_t id) {
    std::vector<double> buffer(items.weights.size());
    const Row row = items.item(id, buffer.data()).lower;
    Sketch::Scratch scratch;
    Code code, *target = &code;
    sketch.encode(&row, &target, 1, scratch);
    for (Level level : {kFineLevel, kFullLevel})
        if (stores(level)) codes_[level].set(id, code_at(code, level), code_at(code, level));
    Codes codes{};
    write(codes, code, code);
    adopt(id, codes);
}

void Index::repack_if_grown(bool finish, int threads) {
    if (items.count() < std::max<size_t>(packed_ + (finish ? packed_ / 4 : packed_), 4 * kTile)) return;
    tree.repack(threads);
    packed_ = items.count();
}

}  // namespace mlbench
