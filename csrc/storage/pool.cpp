#include "storage/pool.h"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

namespace mlbench {
namespace {

constexpr size_t kSlices = 16;

struct Job {
    const std::function<void(size_t, int)>& task;
    const size_t count;
    const int threads;
    // Each worker starts on its own slice of the tasks, so that repeated jobs find their data in its cache.
    struct alignas(64) Slice {
        std::atomic<size_t> taken{0};
    };
    Slice slices[kSlices] = {};
    std::atomic<bool> failed{false};
    std::exception_ptr error{};

    void work(int worker) {
        try {
            const size_t parts = std::min<size_t>(threads, kSlices);
            for (size_t turn = 0; turn < parts; ++turn) {
                const size_t part = (worker + turn) % parts, begin = part * count / parts,
                             end = (part + 1) * count / parts;
                std::atomic<size_t>& taken = slices[part].taken;  // read first, since a write takes the cache line
                for (size_t i; begin + taken < end && (i = begin + taken++) < end && !failed;) task(i, worker);
            }
        } catch (...) {
            if (!failed.exchange(true)) error = std::current_exception();
        }
    }
};

// Learning alternates short parallel and serial phases, so a thread spins a little before it sleeps. It soon starts to
// yield, in case the thread that it waits for shares its core.
template <class Ready>
bool spin_until(Ready ready) {
    using namespace std::chrono;
    for (const auto start = steady_clock::now(); !ready();) {
        const auto waited = steady_clock::now() - start;
        if (waited > microseconds(1000)) return false;
        if (waited > microseconds(20)) std::this_thread::yield();
#ifdef __x86_64__
        __builtin_ia32_pause();  // leaves the core to its other hardware thread
#endif
    }
    return true;
}

class Pool {
public:
    // False if another caller has the pool.
    bool try_run(Job& job) {
        if (busy_.exchange(true)) return false;
        grow(job.threads);
        job_ = &job;
        ++generation_;
        if (sleepers_ > 0) {
            std::lock_guard<std::mutex> lock(mutex_);
            wake_.notify_all();
        }
        job.work(0);
        job_ = nullptr;  // a worker that arrives late finds nothing, and nobody waits for it
        const auto finished = [&] { return inside_ == 0; };
        if (!spin_until(finished)) {  // a worker may have lost its core to another process: let it have this one
            std::unique_lock<std::mutex> lock(mutex_);
            caller_sleeps_ = true;
            finished_.wait(lock, finished);
            caller_sleeps_ = false;
        }
        busy_ = false;
        return true;
    }

private:
    void grow(int threads) {
        try {
            for (; threads_ < threads; ++threads_) std::thread(&Pool::serve, this, threads_).detach();
        } catch (const std::system_error&) {
            // The system has no more threads to give; those we have do the work.
        }
    }

    void serve(int worker) {
        bool wanted = true;
        for (uint64_t seen = 0;;) {
            const auto news = [&] { return generation_ != seen; };
            if (!wanted || !spin_until(news)) {
                std::unique_lock<std::mutex> lock(mutex_);
                ++sleepers_;
                wake_.wait(lock, news);
                --sleepers_;
            }
            seen = generation_;
            ++inside_;
            if (Job* job = job_) {
                wanted = worker < job->threads;
                if (wanted) job->work(worker);
            }
            if (--inside_ == 0 && caller_sleeps_) {
                std::lock_guard<std::mutex> lock(mutex_);
                finished_.notify_one();
            }
        }
    }

    // What idle workers poll has a cache line to itself, and so has what they write.
    alignas(64) std::atomic<uint64_t> generation_{0};
    alignas(64) std::atomic<int> inside_{0};
    alignas(64) std::atomic<Job*> job_{nullptr};
    std::atomic<bool> busy_{false}, caller_sleeps_{false};
    std::atomic<int> sleepers_{0};
    std::mutex mutex_;
    std::condition_variable wake_, finished_;
    int threads_ = 1;
};

// Never freed: its threads outlive main. A forked child has none of them, so it starts a pool of its own.
Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
    return new Pool;
}();

}  // namespace

int StallGuard::start_step(int threads) {
    started_ = Clock::now();
    return threads_ = started_ < limited_until_ ? std::min(threads, limit_) : threads;
}

void StallGuard::end_step() {
    using std::chrono::milliseconds;
    const auto now = Clock::now();
    const auto took = now - started_;
    if (threads_ == 1 || took < 4 * usual_ + milliseconds(1)) {
        usual_ += (took - usual_) / 8;
        return;
    }
    // One stall may be chance. Each that soon follows makes the pause longer.
    usual_ += usual_ / 8;
    pause_ = now > limited_until_ + milliseconds(20) ? milliseconds(0)
                                                     : std::clamp(2 * pause_, milliseconds(16), milliseconds(128));
    limited_until_ = now + pause_;
    limit_ = threads_ / 2;
}

void parallel_for(size_t count, int threads, const std::function<void(size_t, int)>& task) {
    if (threads <= 1 || count <= 1) {
        for (size_t i = 0; i < count; ++i) task(i, 0);
        return;
    }
    Job job{task, count, static_cast<int>(std::min<size_t>(count, threads))};
    if (!pool->try_run(job)) job.work(0);
    if (job.error) std::rethrow_exception(job.error);
}

}  // namespace mlbench
