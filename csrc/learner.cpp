#include "learner.h"

#include <algorithm>

namespace mlbench {

Learner::Learner(Boxes& boxes, Index& index, Means* means, const Rule& rule, double beta, int threads)
    : boxes_(boxes), index_(index), means_(means), beta_(beta), threads_(threads),
      workers_(threads, Resonance(index, rule)), plans_(1), block_(4 * threads), alone_(64), changed_(index.empty_tree()) {}

void Learner::prepare(Row row, Plan& plan, Resonance& resonance) const {
    Query* sample = &plan.sample;
    resonance.search.prepare(&row, &sample, 1);
    if (boxes_.type() != kFloat) return;
    plan.row.resize(boxes_.row_bytes());
    convert(row, plan.row.data(), kFloat, boxes_.width);
}

const void* Learner::stored_row(const Plan& plan) const {
    if (boxes_.type() == kDouble) return plan.sample.values.data();
    return boxes_.type() == kByte ? plan.sample.code.full.data() : plan.row.data();
}

void Learner::decide(int32_t label, Plan& plan, Resonance& resonance) const {
    resonance.decide(plan.sample, label, plan.decision);
    if (plan.decision.winner < 0 || !plan.changes()) return;
    const Type type = boxes_.type();
    const Item box = boxes_.item(plan.decision.winner);
    plan.lower.resize(boxes_.row_bytes());
    plan.upper.resize(boxes_.row_bytes());
    kernels().typed[type].grow(stored_row(plan), box.lower.data, box.upper.data, beta_, padded(boxes_.width, type),
                               plan.lower.data(), plan.upper.data());
    plan.size = boxes_.size_of_box(plan.lower.data(), plan.upper.data());
    const Row corners[] = {{plan.lower.data(), type}, {plan.upper.data(), type}};
    Code* const codes[] = {&plan.lower_code, &plan.upper_code};
    index_.sketch.encode(corners, codes, 2, resonance.search.scratch);
}

bool Learner::holds(int32_t label, const Plan& plan) {
    if (changed_ids_.empty()) return true;
    for (int32_t id : plan.decision.tried)
        if (is_changed_[id]) return false;
    return !workers_[0].disturbed(plan.sample, label, plan.decision, changed_);
}

int32_t Learner::carry_out(int32_t label, const Plan& plan, bool remember) {
    const bool fresh = plan.decision.winner < 0;
    const int32_t id = fresh ? int32_t(boxes_.count()) : plan.decision.winner;
    const void* row = stored_row(plan);
    if (means_) means_->add(id, {row, boxes_.type()});
    if (!plan.changes()) return id;
    if (fresh)
        boxes_.set(id, row, row, 0, label);
    else
        boxes_.set(id, plan.lower.data(), plan.upper.data(), plan.size, label);
    const Entry entry = fresh ? index_.set(id, plan.sample.code, plan.sample.code) : index_.set(id, plan.lower_code, plan.upper_code);
    if (remember) {
        changed_.insert(entry);
        changed_ids_.push_back(id);
        is_changed_[id] = true;
    }
    return id;
}

size_t Learner::advance(const Matrix& rows, const int32_t* labels, size_t begin, int32_t* categories) {
    index_.tidy(false, threads_);
    if (threads_ == 1 || alone_ > 0) {
        const size_t end = std::min<size_t>(rows.rows, begin + 16);
        for (size_t i = begin; i < end; ++i) {
            prepare(rows[i], plans_[0], workers_[0]);
            decide(labels[i], plans_[0], workers_[0]);
            categories[i] = carry_out(labels[i], plans_[0], false);
        }
        alone_ -= std::min(alone_, end - begin);
        return end;
    }

    const size_t count = std::min(block_, rows.rows - begin);
    plans_.resize(std::max(count, plans_.size()));
    parallel_ranges(count, 1 + count / (32 * threads_), threads_, [&](size_t first, size_t end, int worker) {
        for (size_t i = first; i < end; ++i) {
            prepare(rows[begin + i], plans_[i], workers_[worker]);
            decide(labels[begin + i], plans_[i], workers_[worker]);
        }
    });
    is_changed_.resize(boxes_.count() + count);
    size_t redone = 0;
    for (size_t i = 0; i < count; ++i) {
        const int32_t label = labels[begin + i];
        if (!holds(label, plans_[i])) {
            decide(label, plans_[i], workers_[0]);
            ++redone;
        }
        categories[begin + i] = carry_out(label, plans_[i], true);
    }
    for (int32_t id : changed_ids_) is_changed_[id] = false;
    changed_ids_.clear();
    changed_.clear();
    adapt(count, redone);
    return begin + count;
}

// Longer blocks wait less, and shorter ones are disturbed less. Only the speed depends on this.
void Learner::adapt(size_t planned, size_t redone) {
    const size_t least = 2 * threads_;
    // A block's plans should stay in the cache, and its time well under a second.
    const size_t most = std::max(least, threads_ * std::min<size_t>({256, 65536 / boxes_.row_bytes(),
                                                                     size_t(2e9 / (boxes_.count() + 1) / boxes_.width)}));
    redone_share_ += (double(redone) / planned - redone_share_) / 8;
    const size_t nudge = 1 + block_ / 16;
    block_ = std::clamp(redone_share_ > 0.04 ? block_ - nudge : block_ + nudge, least, most);
    if (block_ == least && redone_share_ > 0.4) alone_ = 256;
}

}  // namespace mlbench
