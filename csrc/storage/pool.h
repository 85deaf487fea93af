// A persistent pool of threads, shared by every model in the process.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>

namespace mlbench {

// Calls task(i, worker) for each i below count, with worker below threads. The caller is worker 0.
// The first exception cancels the tasks that have not started, and is thrown again here.
void parallel_for(size_t count, int threads, const std::function<void(size_t, int)>& task);

// Calls task(begin, end, worker) on consecutive ranges of at most `step` indices.
template <class Task>
void parallel_ranges(size_t count, size_t step, int threads, Task&& task) {
    parallel_for((count + step - 1) / step, threads,
                 [&](size_t i, int worker) { task(i * step, std::min(count, (i + 1) * step), worker); });
}

// The same on ranges of equal length, at most `most`, of which each thread gets the same number.
template <class Task>
void parallel_shares(size_t count, size_t most, int threads, Task&& task) {
    const size_t tasks = std::min(count, (count + most * threads - 1) / (most * threads) * threads);
    parallel_for(tasks, threads,
                 [&](size_t i, int worker) { task(i * count / tasks, (i + 1) * count / tasks, worker); });
}

// For a loop of short parallel steps. If another process takes a thread's core, every step waits for that thread, and
// fewer threads are faster. This notices such stalls and halves the threads for a while.
class StallGuard {
public:
    // How many of `threads` the step should use.
    int start_step(int threads);
    void end_step();

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point started_, limited_until_;
    Clock::duration usual_{};  // a moving average of the steps' times
    std::chrono::milliseconds pause_{};
    int threads_ = 1, limit_ = 1;
};

// A long call's thread count, and a progress callback that may throw to stop it.
class Context {
public:
    explicit Context(int threads, std::function<void(double)> listener = {})
        : threads(threads), listener_(std::move(listener)) {}

    // Only the calling thread may report.
    void report(double fraction) {
        const auto now = Clock::now();
        if (!listener_ || now - last_ < std::chrono::milliseconds(50)) return;
        last_ = now;
        listener_(fraction);
    }

    const int threads;

private:
    using Clock = std::chrono::steady_clock;
    std::function<void(double)> listener_;
    Clock::time_point last_ = Clock::now();
};

}  // namespace mlbench
