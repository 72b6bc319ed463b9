// A stand-in for a GPU, which finds missing copies and waits on any machine. The host faults when
// it touches the device's memory, and work is only done when it is synchronised. Other misuse, such
// as passing the host's memory to a kernel, aborts.

#ifndef DOPPIO_TESTS_SUPPORT_TEST_DEVICE_H_
#define DOPPIO_TESTS_SUPPORT_TEST_DEVICE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "doppio/context/cpu/cpu_backend.h"

namespace doppio {

inline constexpr int kTestDeviceCount = 2;

// Registers the back end on first use.
Device TestDevice(int index = 0);

// The CPU's kernels, deferred, for exactly the stubs that CUDA fills.
const KernelTable& TestDeviceKernels();

// Of all test devices together.
struct TestDeviceState {
  std::atomic<int64_t> allocations;
  std::atomic<int64_t> launches;  // Not those within a recording.
  std::atomic<int64_t> uploads;
  std::atomic<int64_t> downloads;
  std::atomic<int64_t> recordings;  // That exist now.
  std::atomic<int64_t> replays;
  std::atomic<int64_t> used_bytes;

  std::atomic<int64_t> capacity = int64_t{4} << 30;
  std::atomic<bool> refuses_kernels;  // As unsupported.
};
TestDeviceState& TestDevices();

class TestContext final : public Context {
 public:
  using Work = std::function<KernelStatus(Context& cpu)>;

  static TestContext& Of(Context& context) { return static_cast<TestContext&>(context); }
  static TestContext* Current();  // The one whose `Scope` this thread is in, or null.

  TestContext(Device device, std::shared_ptr<Allocator> allocator, const ContextOptions& options);

  Context& cpu() { return cpu_; }
  KernelStatus Launch(Work work);
  // Aborts if `address` is in memory other than this device's.
  void CheckReachable(uintptr_t address) const;
  // Keeps `memory` until the work so far is done.
  void Retain(std::shared_ptr<void> memory) { retained_.push_back(std::move(memory)); }
  bool SpoilsRecording() { return spoiled_ = recording_; }

  KernelStatus CopyBytes(const void* from, void* to, size_t bytes) override;
  KernelStatus Upload(const void* from, void* to, size_t bytes) override;
  KernelStatus Download(const void* from, void* to, size_t bytes) override;
  KernelStatus Synchronize() override;
  bool BeginRecording() override;
  std::unique_ptr<Recording> EndRecording() override;

 private:
  class Tape;
  struct Job {
    int step;
    Work work;
  };

  void Enter() override;
  void Leave() override;
  void Enqueue(Work work);

  CpuContext cpu_;
  std::vector<Job> pending_;
  std::vector<Job> recorded_;
  std::vector<std::shared_ptr<void>> retained_;
  bool recording_ = false;
  bool spoiled_ = false;
};

}  // namespace doppio

#endif  // DOPPIO_TESTS_SUPPORT_TEST_DEVICE_H_
