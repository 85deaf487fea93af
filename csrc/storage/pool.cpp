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
                for (size_t i; (i = begin + slices[part].taken++) < end && !failed;) task(i, worker);
            }
        } catch (...) {
            if (!failed.exchange(true)) error = std::current_exception();
        }
    }
};

// Learning alternates short parallel and serial phases, so a thread spins a little before it sleeps.
template <class Ready>
bool spin_until(Ready ready) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    while (!ready())
        if (std::chrono::steady_clock::now() > deadline) return false;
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
        while (!spin_until([&] { return inside_ == 0; })) std::this_thread::yield();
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
            --inside_;
        }
    }

    std::atomic<bool> busy_{false};
    std::atomic<Job*> job_{nullptr};
    std::atomic<uint64_t> generation_{0};
    std::atomic<int> inside_{0}, sleepers_{0};
    std::mutex mutex_;
    std::condition_variable wake_;
    int threads_ = 1;
};

// Never freed: its threads outlive main. A forked child has none of them, so it starts a pool of its own.
Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
    return new Pool;
}();

}  // namespace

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
