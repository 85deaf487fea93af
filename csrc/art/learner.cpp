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
      changed_(index.empty_tree()) {
    workers_.reserve(threads);
    for (int i = 0; i < threads; ++i) workers_.push_back({Resonance(index, rule), {}, {}});
}

Learner::~Learner() {
    for (const Plan& plan : plans_) {
        if (!plan.draft.corners.lower) continue;  // memory ran out
        boxes_.give_back(plan.draft.corners);
        index_.give_back(plan.draft.codes);
    }
}

size_t Learner::advance(const Matrix& rows, const int32_t* labels, size_t begin, int32_t* categories) {
    index_.repack_if_grown(false, threads_);
    const size_t count = ready_ ? ready_ : std::min(block_size(), rows.rows - begin);
    const size_t end = begin + count, next = std::min(block_size(), rows.rows - end);
    boxes_.reserve(count, threads_);  // before the step is timed: page faults are no stall
    const int threads = stall_guard_.start_step(useful_threads(count));
    grow_to(samples_, count);
    grow_to(next_samples_, next);
    if (!ready_) workers_[0].resonance.search.prepare(rows, begin, count, samples_.data());
    plan(labels + begin, count, threads);

    const size_t step = narrow_ ? 8 * kBatch : 2 * kBatch;
    parallel_for(1 + (next + step - 1) / step, threads, [&](size_t task, int worker) {
        if (task == 0) return commit(count, categories + begin, workers_[worker]);
        const size_t first = (task - 1) * step;
        workers_[worker].resonance.search.prepare(rows, end + first, std::min(step, next - first),
                                                  &next_samples_[first]);
    });
    stall_guard_.end_step();
    samples_.swap(next_samples_);
    ready_ = next;
    return end;
}

// Longer blocks wait and fetch less, and those with fewer changes leave less to bring up to date.
size_t Learner::block_size() const {
    const size_t wanted = std::clamp(32 * threads_, narrow_ ? 128 : 64, 256);
    const auto rows = size_t(std::min(wanted, 8 + boxes_.count() / 8) / std::max(change_rate_, 1.0 / 16));
    // A block should take well under a second even if nothing is discarded.
    const auto affordable = size_t(4e9 / double(boxes_.count() + 1) / boxes_.width) + 1;
    return std::min({rows, threads_ * affordable, size_t(narrow_ ? 256 : 64) * std::min(threads_, 8)});
}

// Handing out work costs microseconds, and so does every change that other cores must fetch.
int Learner::useful_threads(size_t count) const {
    if (boxes_.count() * std::max<size_t>(boxes_.width, 8) < 50000 * change_rate_) return 1;
    return int(std::clamp<size_t>(count / (narrow_ ? 16 : 8), 1, threads_));
}

void Learner::plan(const int32_t* labels, size_t count, int threads) {
    while (plans_.size() < count) {
        Draft& draft = plans_.emplace_back().draft;
        draft.codes = index_.lend();
        draft.corners = boxes_.lend();
    }
    grow_to(places_, count);
    lists_.resize(count);
    order_.resize(count);
    for (size_t i = 0; i < count; ++i)
        order_[i] = index_.layout == Tree::Layout::spatial ? i : size_t(labels[i]) << 32 | i;
    if (index_.layout != Tree::Layout::spatial) std::sort(order_.begin(), order_.end());
    for (size_t n = 0; n < count; ++n) {
        places_[uint32_t(order_[n])] = n;
        lists_[n] = &plans_[n];
    }

    parallel_shares(count, Search::kMaxGroup, threads, [&](size_t begin, size_t end, int index) {
        Worker& worker = workers_[index];
        for (size_t n = begin; n < end; ++n) {
            Plan& plan = plans_[n];
            const auto row = uint32_t(order_[n]);
            plan.sample = &samples_[row];
            plan.label = labels[row];
            if (!narrow_)  // another core may have encoded it
                for (const auto* code : {&plan.sample->code.fine, &plan.sample->code.full})
                    prefetch(code->data(), code->size());
            if (boxes_.type() != kFloat) continue;
            plan.floats.resize(padded(boxes_.width, kFloat));
            convert({plan.sample->values.data(), kDouble}, plan.floats.data(), kFloat, boxes_.width);
        }
        worker.resonance.list_own(&lists_[begin], end - begin);
        for (size_t n = begin; n < end && worker.resonance.search.is_grouped(); ++n)
            plans_[n].unstable = is_unstable(n);
        worker.resonance.resolve(&lists_[begin], end - begin);
        for (size_t n = begin; n < end; ++n) write_draft(plans_[n], worker);
        encode_drafts(worker);
    });
}

// A guess at Shortlist::unstable, on which only the speed depends. A box that has learned an earlier row costs this
// one at least the distance between the two.
bool Learner::is_unstable(size_t n) const {
    const Plan& plan = plans_[n];
    if (narrow_ && !plan.own.empty()) return true;
    const Sketch& sketch = index_.sketch;
    const Code& x = plan.sample->code;
    const double reach = workers_[0].resonance.baseline() * sketch.per_step(kFullLevel) * (plan.own.empty() ? 1 : 0.9);
    for (size_t i = n; i-- > 0 && order_[i] >> 32 == order_[n] >> 32;) {
        const Code& earlier = samples_[uint32_t(order_[i])].code;
        if (kernels().manhattan(x.coarse, earlier.coarse, earlier.coarse, 32) > reach * sketch.per_step(kCoarseLevel))
            continue;
        const uint8_t* full = earlier.full.data();
        if (narrow_ || kernels().manhattan(x.full.data(), full, full, x.full.size()) <= reach) return true;
    }
    return false;
}

// Runs on any one thread, while the others use nothing but their workers' scratch and the sketch.
void Learner::commit(size_t count, int32_t* categories, Worker& worker) {
    if (count > 1) is_changed_.resize(boxes_.count() + count);
    for (size_t i = 0; i < count; ++i) {
        Plan& plan = plans_[places_[i]];
        if (i + 4 < count) prefetch(&plans_[places_[i + 4]], sizeof plan);
        if (i + 2 < count) prefetch_for(plans_[places_[i + 2]]);
        if (!changed_ids_.empty()) worker.resonance.update(plan, changed_, is_changed_);
        const int32_t target = plan.target();
        const int32_t id = categories[i] = target == kNew ? int32_t(boxes_.count()) : plan.winner.id;
        if (means_) means_->add(id, {row_of(plan), boxes_.type()});
        if (target == kNothing) continue;
        Draft& draft = plan.draft;
        if (draft.target != target || (count > 1 && is_changed_[id])) {
            write_draft(plan, worker);
            encode_drafts(worker);
        }
        boxes_.adopt(id, draft.corners, draft.size, plan.label);
        const Entry& entry = index_.adopt(id, draft.codes);
        if (i + 1 == count) break;
        changed_.insert(entry);
        changed_ids_.push_back(id);
        is_changed_[id] = true;
    }
    change_rate_ += (double(changed_ids_.size()) / count - change_rate_) / 4;
    if (changed_ids_.empty()) return;
    for (int32_t id : changed_ids_) is_changed_[id] = false;
    changed_ids_.clear();
    changed_.clear();
}

// Another core may have made the plan, and a cache line takes long to cross.
void Learner::prefetch_for(const Plan& plan) const {
    prefetch(plan.sample, sizeof *plan.sample);
    prefetch(plan.own.data(), plan.own.size() * sizeof(Candidate));
    prefetch(plan.others.data(), plan.others.size() * sizeof(Candidate));
    prefetch(plan.own_regions.data(), 1);
    prefetch(plan.other_regions.data(), plan.other_regions.size());
    if (plan.draft.target >= 0) index_.tree.prefetch_box(plan.draft.target);
}

// Drafts the box that the plan's winner becomes. Its codes are written by encode_drafts.
void Learner::write_draft(Plan& plan, Worker& worker) const {
    Draft& draft = plan.draft;
    draft.target = plan.target();
    draft.size = 0;
    if (draft.target == kNew) {
        std::memcpy(draft.corners.lower, row_of(plan), boxes_.row_bytes());
        index_.write(draft.codes, plan.sample->code, plan.sample->code);
    }
    if (draft.target < 0) return;
    const Type type = boxes_.type();
    const Item box = boxes_.item(draft.target);
    kernels().typed[type].grow(row_of(plan), box.lower.data, box.upper.data, beta_, padded(boxes_.width, type),
                               draft.corners.lower, draft.corners.upper);
    draft.size = boxes_.size_of_box(draft.corners.lower, draft.corners.upper);
    worker.waiting[worker.count++] = &draft;
    if (worker.count == kBatch / 2) encode_drafts(worker);
}

void Learner::encode_drafts(Worker& worker) const {
    const size_t count = std::exchange(worker.count, 0);
    if (!count) return;
    Row corners[kBatch];
    Code* codes[kBatch];
    for (size_t i = 0; i < 2 * count; ++i) {
        const Pair& pair = worker.waiting[i / 2]->corners;
        corners[i] = {i % 2 ? pair.upper : pair.lower, boxes_.type()};
        codes[i] = &worker.codes[i];
    }
    index_.sketch.encode(corners, codes, 2 * count, worker.resonance.search.scratch);
    for (size_t i = 0; i < count; ++i) index_.write(worker.waiting[i]->codes, *codes[2 * i], *codes[2 * i + 1]);
}

// The sample as a padded row of the boxes' type.
const void* Learner::row_of(const Plan& plan) const {
    if (boxes_.type() == kDouble) return plan.sample->values.data();
    if (boxes_.type() == kFloat) return plan.floats.data();
    return plan.sample->code.full.data();
}

}  // namespace mlbench
