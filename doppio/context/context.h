// What one stream of work on one device needs.

#ifndef DOPPIO_CONTEXT_CONTEXT_H_
#define DOPPIO_CONTEXT_CONTEXT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "doppio/context/allocator.h"
#include "doppio/context/device.h"
#include "doppio/context/kernel_table.h"
#include "doppio/context/thread_pool.h"

namespace doppio {

// One thread uses a context at a time. Its work happens in order, but on a device other than the
// CPU it may still be under way when a call returns.
class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  virtual ~Context() = default;

  Device device() const { return device_; }
  const KernelTable& kernels() const { return *kernels_; }
  ThreadPool& threads() { return threads_; }  // Host threads.

  // Uninitialised device memory for `count` elements, or null. Every call returns the same block,
  // which only ever grows, so it belongs to the one kernel that is running.
  template <typename T>
  T* Scratch(int64_t count) {
    return static_cast<T*>(ScratchBytes(count, sizeof(T)));
  }

  // Copies between ranges of this device's memory that do not overlap.
  virtual KernelStatus CopyBytes(const void* from, void* to, size_t bytes) = 0;

  // Waits for all work so far.
  virtual KernelStatus Synchronize() = 0;

 protected:
  Context(Device device, const KernelTable& kernels, std::shared_ptr<Allocator> allocator,
          int threads)
      : device_(device), kernels_(&kernels), allocator_(std::move(allocator)), threads_(threads) {}

 private:
  void* ScratchBytes(int64_t count, size_t element_bytes);

  Device device_;
  const KernelTable* kernels_;
  std::shared_ptr<Allocator> allocator_;
  ThreadPool threads_;
  DataPtr scratch_;
  size_t scratch_bytes_ = 0;
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_CONTEXT_H_
