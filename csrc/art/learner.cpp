#include "art/learner.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace mlbench {
namespace {

// Categories of a wide row's own class that are listed: with spares, a list seldom runs out when one of them changes.
constexpr size_t kListed = 3;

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

// Whether an earlier row of the block, of the same class, is near enough to make a category that passes.
// Only the speed depends on the answer.
bool Learner::has_close_predecessor(size_t n) const {
    const double limit = workers_[0].baseline() * index_.sketch.per_step(kFullLevel);
    const Aligned<uint8_t>& x = plans_[n].sample->code.full;
    for (size_t earlier = n; earlier-- > 0 && plans_[earlier].label == plans_[n].label;) {
        const uint8_t* other = plans_[earlier].sample->code.full.data();
        if (kernels().manhattan(x.data(), other, other, x.size()) <= limit) return true;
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
    if (!narrow_)
        std::sort(order_.begin(), order_.end(),
                  [&](size_t a, size_t b) { return std::pair(labels[a], a) < std::pair(labels[b], b); });
    for (size_t n = 0; n < count; ++n) {
        places_[order_[n]] = n;
        plans_[n].sample = &samples[order_[n]];
        plans_[n].label = labels[order_[n]];
        lists_[n] = &plans_[n];
    }

    parallel_ranges(count, narrow_ ? 4 * kBatch : kBatch, threads, [&](size_t begin, size_t end, int worker) {
        workers_[worker].list_own(&lists_[begin], end - begin, narrow_ || count == 1 ? 1 : kListed);
        for (size_t n = begin; n < end; ++n) {
            Plan& plan = plans_[n];
            const auto best = std::min_element(plan.candidates.begin(), plan.candidates.end());
            plan.likely = plan.candidates.empty() ? kNew : best->distance > 0 ? best->id : kNothing;
            if (plan.candidates.empty() && (narrow_ || !has_close_predecessor(n))) lists_[n] = nullptr;
            if (boxes_.type() != kFloat) continue;
            plan.floats.resize(padded(boxes_.width, kFloat));
            convert({plan.sample->values.data(), kDouble}, plan.floats.data(), kFloat, boxes_.width);
        }
        precompute(&plans_[begin], end - begin, workers_[worker].search.scratch);
    });

    lists_.erase(std::remove(lists_.begin(), lists_.end(), nullptr), lists_.end());
    const size_t total = lists_.size(), tasks = round_up((total + Search::kMaxGroup - 1) / Search::kMaxGroup, threads);
    parallel_for(tasks, threads, [&](size_t task, int worker) {
        const size_t begin = task * total / tasks, end = (task + 1) * total / tasks;
        workers_[worker].list_others(lists_.data() + begin, end - begin);
    });
}

// Writes the likely boxes and their codes, so that little is left to do in turn.
void Learner::precompute(Plan* plans, size_t count, Sketch::Scratch& scratch) const {
    const Type type = boxes_.type();
    Row corners[kBatch];
    Code* codes[kBatch];
    size_t waiting = 0;
    for (Plan* plan = plans; plan < plans + count; ++plan) {
        plan->size = 0;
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

// Runs on any one thread, while the others use nothing but their workers' scratch and the sketch.
void Learner::commit(size_t count, int32_t* categories, Resonance& resonance) {
    if (count > 1) is_changed_.resize(boxes_.count() + count);
    for (size_t i = 0; i < count; ++i) {
        Plan& plan = plans_[places_[i]];
        if (!changed_ids_.empty()) resonance.update(plan, changed_, is_changed_);
        const Candidate winner = resonance.decide(plan);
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
    const int threads = boxes_.count() * std::max<size_t>(boxes_.width, 8) < 50000 ? 1 : threads_;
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
    samples_.swap(next_samples_);
    ready_ = next;
    return end;
}

}  // namespace mlbench
