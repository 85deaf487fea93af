#include "art/learner.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace mlbench {
namespace {

template <class T>
void grow_to(std::vector<T>& items, size_t size) {
    items.resize(std::max(size, items.size()));
}

}  // namespace

Learner::Learner(Boxes& boxes, Index& index, Means* means, const Rule& rule, double beta, int threads)
    : boxes_(boxes),
      index_(index),
      means_(means),
      beta_(beta),
      threads_(threads),
      narrow_(Sketch::is_narrow(boxes.width)),
      workers_(threads, Resonance(index, rule)),
      changed_(index.empty_tree()) {}

Learner::~Learner() {
    for (const Plan& plan : plans_) boxes_.give_back(plan.corners);
}

// The sample as a padded row of the boxes' type.
const void* Learner::row_of(const Plan& plan) const {
    if (boxes_.type() == kDouble) return plan.sample->values.data();
    if (boxes_.type() == kFloat) return plan.floats.data();
    return plan.sample->code.full.data();
}

// Whether an earlier row of the block could become a category that passes for this one. For narrow rows.
bool Learner::has_close_row(size_t n) const {
    const double reach = workers_[0].baseline() * index_.sketch.per_step(kFullLevel);
    for (size_t i = n; i-- > 0 && plans_[i].label == plans_[n].label;) {
        const uint8_t* earlier = plans_[i].sample->code.coarse;
        if (kernels().manhattan(plans_[n].sample->code.coarse, earlier, earlier, 32) <= reach) return true;
    }
    return false;
}

// Whether an earlier row of the block is likely to change this row's own list. For wide rows.
bool Learner::has_conflict(size_t n) const {
    const Plan& plan = plans_[n];
    const Code& x = plan.sample->code;
    const Sketch& sketch = index_.sketch;
    for (size_t i = n; i-- > 0 && plans_[i].label == plan.label;) {
        const Plan& earlier = plans_[i];
        if (earlier.likely == kNothing) continue;
        if (!plan.own.empty() && earlier.likely == plan.own[0].id) return true;
        const bool point = earlier.likely == kNew;
        const Code &lower = point ? earlier.sample->code : earlier.lower_code,
                   &upper = point ? lower : earlier.upper_code;
        double reach = workers_[0].baseline() - earlier.size;
        if (!plan.own.empty()) reach = std::min(reach, 1.1 * plan.own[0].distance);
        reach *= sketch.per_step(kFullLevel);
        if (kernels().manhattan(x.coarse, lower.coarse, upper.coarse, 32) <= reach * sketch.per_step(kCoarseLevel) &&
            kernels().manhattan(x.full.data(), lower.full.data(), upper.full.data(), x.full.size()) <= reach)
            return true;
    }
    return false;
}

void Learner::plan(const EncodedRow* samples, const int32_t* labels, size_t count, int threads) {
    while (plans_.size() < count) {
        const Pair corners = boxes_.lend();
        plans_.emplace_back().corners = corners;
    }
    grow_to(places_, count);
    lists_.resize(count);
    order_.resize(count);
    std::iota(order_.begin(), order_.end(), 0);
    if (index_.layout != Tree::Layout::spatial)
        std::sort(order_.begin(), order_.end(),
                  [&](size_t a, size_t b) { return std::pair(labels[a], a) < std::pair(labels[b], b); });
    for (size_t n = 0; n < count; ++n) {
        places_[order_[n]] = n;
        plans_[n].sample = &samples[order_[n]];
        plans_[n].label = labels[order_[n]];
        lists_[n] = &plans_[n];
    }

    if (narrow_) {
        parallel_shares(count, Search::kMaxGroup, threads, [&](size_t begin, size_t end, int worker) {
            workers_[worker].list_own(&lists_[begin], end - begin);
            for (size_t n = begin; n < end && workers_[worker].search.is_grouped(); ++n)
                plans_[n].unstable = !plans_[n].own.empty() || has_close_row(n);
            workers_[worker].resolve(&lists_[begin], end - begin);
            for (size_t n = begin; n < end; ++n) plans_[n].expect(plans_[n].winner);
            precompute(&plans_[begin], end - begin, workers_[worker].search.scratch);
        });
        return;
    }
    // Wide rows take two phases, because has_conflict needs the likely boxes of the rows before.
    parallel_shares(count, 2 * kBatch, threads, [&](size_t begin, size_t end, int worker) {
        for (size_t n = begin; n < end; ++n) {  // another core may have encoded them
            const Code& code = plans_[n].sample->code;
            prefetch(code.fine.data(), code.fine.size());
            prefetch(code.full.data(), code.full.size());
        }
        workers_[worker].list_own(&lists_[begin], end - begin);
        for (size_t n = begin; n < end; ++n)
            plans_[n].expect(plans_[n].own.empty() ? Candidate{0, 0, 0, kNew} : plans_[n].own[0]);
        precompute(&plans_[begin], end - begin, workers_[worker].search.scratch);
    });
    // Each task gets an equal share of the rows that need a search of the other classes.
    order_.clear();
    for (size_t n = 0; n < count; ++n)
        if (n == 0 || plans_[n].likely != kNew) order_.push_back(n);
    order_.push_back(count);
    parallel_shares(order_.size() - 1, Search::kMaxGroup * 3 / 4, threads, [&](size_t first, size_t last, int worker) {
        const size_t begin = order_[first], end = order_[last];
        for (size_t n = begin; n < end; ++n) plans_[n].unstable = has_conflict(n);
        workers_[worker].resolve(&lists_[begin], end - begin);
    });
}

// Writes the likely boxes and their codes, so that little is left for the serial commit.
void Learner::precompute(Plan* plans, size_t count, Sketch::Scratch& scratch) const {
    const Type type = boxes_.type();
    Row corners[kBatch];
    Code* codes[kBatch];
    size_t waiting = 0;
    for (Plan* plan = plans; plan < plans + count; ++plan) {
        plan->size = 0;
        if (type == kFloat) {
            plan->floats.resize(padded(boxes_.width, kFloat));
            convert({plan->sample->values.data(), kDouble}, plan->floats.data(), kFloat, boxes_.width);
        }
        if (plan->likely == kNew) std::memcpy(plan->corners.lower, row_of(*plan), boxes_.row_bytes());
        if (plan->likely < 0) continue;
        const Item box = boxes_.item(plan->likely);
        kernels().typed[type].grow(row_of(*plan), box.lower.data, box.upper.data, beta_, padded(boxes_.width, type),
                                   plan->corners.lower, plan->corners.upper);
        plan->size = boxes_.size_of_box(plan->corners.lower, plan->corners.upper);
        corners[waiting] = {plan->corners.lower, type};
        codes[waiting++] = &plan->lower_code;
        corners[waiting] = {plan->corners.upper, type};
        codes[waiting++] = &plan->upper_code;
        if (waiting == kBatch) index_.sketch.encode(corners, codes, std::exchange(waiting, 0), scratch);
    }
    if (waiting) index_.sketch.encode(corners, codes, waiting, scratch);
}

void Learner::store(Plan& plan, int32_t id, bool remember) {
    const bool fresh = size_t(id) == boxes_.count();
    boxes_.adopt(id, plan.corners, plan.size, plan.label);
    const Entry entry =
        fresh ? index_.set(id, plan.sample->code, plan.sample->code) : index_.set(id, plan.lower_code, plan.upper_code);
    if (!remember) return;
    changed_.insert(entry);
    changed_ids_.push_back(id);
    is_changed_[id] = true;
}

// Another core may have made the plan, and a cache line takes long to cross.
void Learner::prefetch_for(const Plan& plan) const {
    prefetch(plan.sample, sizeof *plan.sample);
    prefetch(plan.own.data(), 1);
    prefetch(plan.own_regions.data(), 1);
    if (plan.likely < 0) return;
    index_.tree.prefetch_box(plan.likely);
    if (narrow_) return;
    for (const Code* code : {&plan.lower_code, &plan.upper_code}) prefetch(code->fine.data(), code->fine.size());
    if (index_.sketch.length(kFineLevel)) index_.fine().prefetch(index_.fine()[plan.likely]);
}

// Runs on any one thread, while the others use nothing but their workers' scratch and the sketch.
void Learner::commit(size_t count, int32_t* categories, Resonance& resonance) {
    if (count > 1) is_changed_.resize(boxes_.count() + count);
    for (size_t i = 0; i < count; ++i) {
        Plan& plan = plans_[places_[i]];
        if (i + 4 < count) prefetch(&plans_[places_[i + 4]], sizeof plan);
        if (i + 2 < count) prefetch_for(plans_[places_[i + 2]]);
        if (!changed_ids_.empty()) resonance.update(plan, changed_, is_changed_);
        const Candidate winner = plan.winner;
        const int32_t id = categories[i] = winner.id < 0 ? int32_t(boxes_.count()) : winner.id;
        if (means_) means_->add(id, {row_of(plan), boxes_.type()});
        if (winner.id >= 0 && winner.distance == 0) continue;
        if (plan.likely != winner.id || (count > 1 && is_changed_[id])) {
            plan.likely = winner.id;
            precompute(&plan, 1, resonance.search.scratch);
        }
        store(plan, id, i + 1 < count);
    }
    if (changed_ids_.empty()) return;
    for (int32_t id : changed_ids_) is_changed_[id] = false;
    changed_ids_.clear();
    changed_.clear();
}

// Longer blocks wait and fetch less, and shorter ones leave less to bring up to date.
size_t Learner::block_size() const {
    // A block should take well under a second even if nothing is discarded.
    const auto affordable = size_t(4e9 / double(boxes_.count() + 1) / boxes_.width) + 1;
    const size_t wanted = narrow_ ? 128 * threads_ : std::max(64, 16 * threads_);
    return std::min({wanted, threads_ * affordable, 8 + boxes_.count() / 8});
}

size_t Learner::advance(const Matrix& rows, const int32_t* labels, size_t begin, int32_t* categories) {
    index_.repack_if_grown(false, threads_);
    const size_t count = ready_ ? ready_ : std::min(block_size(), rows.rows - begin);
    const size_t end = begin + count, next = std::min(block_size(), rows.rows - end);
    // Handing out work costs microseconds, which a block against few boxes is not worth.
    const int threads =
        stall_guard_.start_step(boxes_.count() * std::max<size_t>(boxes_.width, 8) < 50000 ? 1 : threads_);
    grow_to(samples_, count);
    grow_to(next_samples_, next);
    if (!ready_) workers_[0].search.prepare(rows, begin, count, samples_.data());
    boxes_.reserve(count, threads);
    plan(samples_.data(), labels + begin, count, threads);

    const size_t step = narrow_ ? 8 * kBatch : 2 * kBatch;
    parallel_for(1 + (next + step - 1) / step, threads, [&](size_t task, int worker) {
        if (task == 0) return commit(count, categories + begin, workers_[worker]);
        const size_t first = (task - 1) * step;
        workers_[worker].search.prepare(rows, end + first, std::min(step, next - first), &next_samples_[first]);
    });
    stall_guard_.end_step();
    samples_.swap(next_samples_);
    ready_ = next;
    return end;
}

}  // namespace mlbench
