// Threads for splitting one kernel.

#ifndef DOPPIO_CONTEXT_THREAD_POOL_H_
#define DOPPIO_CONTEXT_THREAD_POOL_H_

#include <algorithm>
#include <cstdint>
#include <memory>

namespace doppio {

// Each thread starts on its own contiguous share of the tasks, so that consecutive kernels find
// their data in that core's cache, and then takes what others have left. The caller works too, and
// never waits for a thread that has not begun. Workers start on first need, spin briefly between
// jobs, and then sleep.
//
// One thread uses a pool at a time. A task neither throws nor uses the pool.
class ThreadPool {
 public:
  static constexpr int kMaxThreads = 1024;

  // Work below this many simple element operations is not worth sharing.
  static constexpr int64_t kSmallestSharedWork = 1 << 15;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return size_; }

  // Calls `task(index, thread)` for every index in [0, count). `thread` is in [0, size()), and no
  // two tasks have the same at once.
  template <typename Task>
  void Run(int64_t count, const Task& task) {
    if (size_ == 1 || count <= 1) {
      for (int64_t index = 0; index < count; ++index) task(index, 0);
      return;
    }
    Share(count, &task, [](const void* erased, int64_t index, int thread) {
      (*static_cast<const Task*>(erased))(index, thread);
    });
  }

  // Calls `body(begin, end)` on ranges that cover [0, count). `cost` is the rough number of element
  // operations for one index. Where the ranges fall depends on the number of threads.
  template <typename Body>
  void ParallelFor(int64_t count, int64_t cost, const Body& body) {
    const int64_t grain =
        std::max<int64_t>(kSmallestSharedWork / 2 / std::max<int64_t>(cost, 1), 1);
    const int64_t parts =
        size_ == 1 ? 1 : std::clamp<int64_t>(count / grain, 1, int64_t{4} * size_);
    Run(count > 0 ? parts : 0, [&](int64_t part, int /*thread*/) {
      body(count * part / parts, count * (part + 1) / parts);
    });
  }

 private:
  class Team;
  using Invoker = void (*)(const void* task, int64_t index, int thread);

  void Share(int64_t count, const void* task, Invoker invoke);

  int size_;
  std::unique_ptr<Team> team_;
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_THREAD_POOL_H_
