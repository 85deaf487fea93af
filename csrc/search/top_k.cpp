#include "search/top_k.h"

#include <algorithm>
#include <atomic>

namespace mlbench {
namespace {

class TopKHeap final : public Visitor {
public:
    TopKHeap(const Items& items, const TopKRequest& request) : items_(items), request_(request) {}

    void offer(int32_t id, double distance) override {
        const Ranked item{request_.choice ? -(*request_.choice)(items_.sizes()[id], distance) : distance, id};
        if (heap_.size() == request_.k) {
            if (!(item < heap_.front())) return;
            std::pop_heap(heap_.begin(), heap_.end());
            heap_.pop_back();
        }
        heap_.push_back(item);
        std::push_heap(heap_.begin(), heap_.end());
        if (heap_.size() < request_.k) return;
        const double worst = value(heap_.front().first);
        reach = request_.choice ? request_.choice->reach(worst) : Reach{kInfinity, worst, 0};
    }

    // Writes the answer, best first, and empties the heap.
    void take(int32_t* ids, double* values) {
        std::sort_heap(heap_.begin(), heap_.end());
        for (size_t i = 0; i < request_.k; ++i) {
            ids[i] = i < heap_.size() ? heap_[i].second : -1;
            values[i] = i < heap_.size() ? value(heap_[i].first) : NAN;
        }
        heap_.clear();
        reach = {};
    }

private:
    using Ranked = std::pair<double, int32_t>;

    double value(double rank) const {
        return request_.choice ? -rank : items_.norm == Norm::euclidean ? std::sqrt(rank) : rank;
    }

    const Items& items_;
    const TopKRequest& request_;
    std::vector<Ranked> heap_;
};

// One thread's share of a batch.
class Worker {
public:
    Worker(const Index& index, const TopKRequest& request, int32_t* ids, double* values)
        : search(index), index_(index), request_(request), ids_(ids), values_(values) {}

    void answer(size_t first, size_t count, bool scan) {
        rows_.resize(std::max(count, rows_.size()));
        while (heaps_.size() < count) heaps_.emplace_back(index_.items, request_);
        search.prepare(request_.rows, first, count, rows_.data(), request_.clip);
        queries_.clear();
        for (size_t i = 0; i < count; ++i) {
            const Filter filter = request_.excluded ? Filter{Filter::others, request_.excluded[first + i]} : Filter{};
            queries_.push_back({&rows_[i], filter, &heaps_[i], request_.k});
        }
        if (scan)
            search.scan(queries_.data(), count);
        else
            search.run(index_.tree, queries_.data(), count);
        for (size_t i = 0; i < count; ++i)
            heaps_[i].take(ids_ + (first + i) * request_.k, values_ + (first + i) * request_.k);
    }

    Search search;

private:
    const Index& index_;
    const TopKRequest& request_;
    int32_t* ids_;
    double* values_;
    std::vector<EncodedRow> rows_;
    std::vector<Query> queries_;
    std::vector<TopKHeap> heaps_;
};

}  // namespace

size_t top_k_work(const Index& index, const TopKRequest& request) {
    std::vector<int32_t> ids(request.rows.rows * request.k);
    std::vector<double> values(ids.size());
    Worker worker(index, request, ids.data(), values.data());
    worker.answer(0, request.rows.rows, false);
    return worker.search.work();
}

void top_k(const Index& index, const TopKRequest& request, Context& context, int32_t* ids, double* values) {
    const size_t rows = request.rows.rows, count = index.items.count(), width = index.items.width;
    const int threads = rows < 16 || rows * count * width < 200000 ? 1 : context.threads;
    std::vector<Worker> workers(threads, Worker(index, request, ids, values));

    // A few rows show how much the bounds discard. Where that is little, a scan that shares each item is faster.
    size_t done = 0;
    bool scan = !Sketch::is_narrow(width) && rows >= 4;
    if (scan && index.sketch.length(kCoarseLevel)) {
        const size_t budget = count / (index.items.norm == Norm::euclidean ? 10 : 3),
                     trials = std::min<size_t>(rows / 4, 16);
        const auto failing = [&](size_t times) { return workers[0].search.full_checks > times * budget; };
        for (; done < trials && !failing(trials); ++done) workers[0].answer(done, 1, false);
        scan = failing(done);
    }

    // A task is short enough that Ctrl-C is noticed soon, and a scan's queries stay in the cache.
    const size_t most = scan ? std::clamp<size_t>(std::min(200000 / width, 4000000000 / (count * width + 1)), 4, 256)
                        : Sketch::is_narrow(width) ? 128
                                                   : Search::kMaxGroup;
    const size_t step = std::min(most, round_up((rows - done) / threads + 1, 4));
    std::atomic<size_t> answered{done};
    parallel_ranges(rows - done, step, threads, [&](size_t begin, size_t end, int worker) {
        workers[worker].answer(done + begin, end - begin, scan);
        answered += end - begin;
        if (worker == 0) context.report(double(answered) / rows);
    });
}

}  // namespace mlbench
