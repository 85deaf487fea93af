#include "learner.h"

#include <algorithm>
#include <utility>

namespace mlbench {

Learner::Learner(Boxes& boxes, Index& index, Means* means, const Rule& rule, double beta, int threads)
    : boxes_(boxes), index_(index), means_(means), beta_(beta), threads_(threads), narrow_(Sketch::is_narrow(boxes.width)),
      workers_(threads, Resonance(index, rule)), block_(4 * threads), changed_(index.empty_tree()) {}

const void* Learner::stored_row(size_t i) const {
    if (boxes_.type() == kDouble) return samples_[i].values.data();
    return boxes_.type() == kByte ? samples_[i].code.full.data() : changes_[i].row.data();
}

// Decides for some prepared rows of the block, and works out their changes so that little is left to do in turn.
void Learner::plan(size_t first, size_t count, const int32_t* labels, Resonance& resonance) {
    resonance.decide(&samples_[first], labels + first, &decisions_[first], count);
    const Type type = boxes_.type();
    Row corners[kBatch];
    Code* codes[kBatch];
    size_t waiting = 0;
    const auto encode = [&] {
        if (waiting) index_.sketch.encode(corners, codes, std::exchange(waiting, 0), resonance.search.scratch);
    };
    for (size_t i = first; i < first + count; ++i) {
        Change& change = changes_[i];
        if (type == kFloat) {
            change.row.resize(boxes_.row_bytes());
            convert({samples_[i].values.data(), kDouble}, change.row.data(), kFloat, boxes_.width);
        }
        if (decisions_[i].winner < 0 || !decisions_[i].changes_a_box()) continue;
        const Item box = boxes_.item(decisions_[i].winner);
        change.lower.resize(boxes_.row_bytes());
        change.upper.resize(boxes_.row_bytes());
        kernels().typed[type].grow(stored_row(i), box.lower.data, box.upper.data, beta_, padded(boxes_.width, type),
                                   change.lower.data(), change.upper.data());
        change.size = boxes_.size_of_box(change.lower.data(), change.upper.data());
        corners[waiting] = {change.lower.data(), type};
        codes[waiting++] = &change.lower_code;
        corners[waiting] = {change.upper.data(), type};
        codes[waiting++] = &change.upper_code;
        if (waiting == kBatch) encode();
    }
    encode();
}

bool Learner::holds(size_t i, int32_t label) {
    if (changed_ids_.empty()) return true;
    for (int32_t id : decisions_[i].tried)
        if (is_changed_[id]) return false;
    return !workers_[0].disturbed(samples_[i], label, decisions_[i], changed_);
}

int32_t Learner::carry_out(size_t i, int32_t label, bool remember) {
    const bool fresh = decisions_[i].winner < 0;
    const int32_t id = fresh ? int32_t(boxes_.count()) : decisions_[i].winner;
    const void* row = stored_row(i);
    if (means_) means_->add(id, {row, boxes_.type()});
    if (!decisions_[i].changes_a_box()) return id;
    const Change& change = changes_[i];
    if (fresh)
        boxes_.set(id, row, row, 0, label);
    else
        boxes_.set(id, change.lower.data(), change.upper.data(), change.size, label);
    const Entry entry =
        fresh ? index_.set(id, samples_[i].code, samples_[i].code) : index_.set(id, change.lower_code, change.upper_code);
    if (remember) {
        changed_.insert(entry);
        changed_ids_.push_back(id);
        is_changed_[id] = true;
    }
    return id;
}

size_t Learner::advance(const Matrix& rows, const int32_t* labels, size_t begin, int32_t* categories) {
    index_.tidy(false, threads_);
    labels += begin;
    categories += begin;
    const bool singly = singly_ > 0 || (narrow_ && threads_ == 1);
    const size_t count = std::min(singly ? 16 : block_, rows.rows - begin);
    if (samples_.size() < count) {
        samples_.resize(count);
        decisions_.resize(count);
        changes_.resize(count);
    }
    if (singly) {
        workers_[0].search.prepare(rows, begin, count, samples_.data());
        for (size_t i = 0; i < count; ++i) {
            plan(i, 1, labels, workers_[0]);
            categories[i] = carry_out(i, labels[i], false);
        }
        singly_ -= std::min(singly_, count);
        return begin + count;
    }

    const size_t tasks = round_up((count - 1) / Search::kTogether + 1, threads_);
    parallel_ranges(count, (count - 1) / tasks + 1, threads_, [&](size_t first, size_t end, int worker) {
        workers_[worker].search.prepare(rows, begin + first, end - first, &samples_[first]);
        plan(first, end - first, labels, workers_[worker]);
    });
    is_changed_.resize(boxes_.count() + count);
    size_t redone = 0;
    for (size_t i = 0; i < count; ++i) {
        if (!holds(i, labels[i])) {
            plan(i, 1, labels, workers_[0]);
            ++redone;
        }
        categories[i] = carry_out(i, labels[i], true);
    }
    for (int32_t id : changed_ids_) is_changed_[id] = false;
    changed_ids_.clear();
    changed_.clear();
    adapt(count, redone);
    return begin + count;
}

// Longer blocks wait and fetch less, and shorter ones are disturbed less. Only the speed depends on this.
void Learner::adapt(size_t planned, size_t redone) {
    const size_t least = 2 * threads_;
    // A block should take well under a second even if nothing is discarded.
    const auto affordable = size_t(4e9 / double(boxes_.count() + 1) / boxes_.width);
    const size_t most = std::max(least, threads_ * std::min(narrow_ ? 256 : Search::kTogether, affordable));
    redone_share_ += (double(redone) / planned - redone_share_) / 8;
    const size_t nudge = 1 + block_ / 16;
    block_ = std::clamp(redone_share_ > 0.04 ? block_ - nudge : block_ + nudge, least, most);
    if (block_ == least && redone_share_ > 0.4) singly_ = 256;
}

}  // namespace mlbench
