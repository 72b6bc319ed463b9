#include "tests/support/test_device.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "doppio/base/integers.h"
#include "doppio/context/backend.h"
#include "doppio/kernels/cpu/register.h"

namespace doppio {
namespace {

void Demand(bool condition, const char* complaint) {
  if (condition) return;
  std::fprintf(stderr, "test device: %s\n", complaint);
  std::abort();
}

size_t PageBytes() { return sysconf(_SC_PAGESIZE); }

// One device's memory. No address is given out twice, so a stale pointer never finds its data.
class Region {
 public:
  // While one exists, the memory can be touched.
  class Access {
   public:
    explicit Access(Region* region) : region_(region) {
      if (region_ != nullptr) region_->Protect(+1);
    }
    Access(const Access&) = delete;
    ~Access() {
      if (region_ != nullptr) region_->Protect(-1);
    }

   private:
    Region* region_;
  };

  static Region* Of(Device device) {
    static auto* const regions = new std::array<Region, kTestDeviceCount>;
    return device.is_cpu() ? nullptr : &(*regions)[device.index];
  }

  bool Contains(uintptr_t address) const {
    return address - reinterpret_cast<uintptr_t>(base_) < kBytes;
  }

  // Filled with NaNs.
  void* Take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    Demand(base_ != MAP_FAILED && used_ + bytes <= kBytes, "no addresses are left");
    char* block = base_ + std::exchange(used_, used_ + bytes);
    mprotect(block, bytes, PROT_READ | PROT_WRITE);
    std::memset(block, 0xff, bytes);
    if (users_ == 0) mprotect(block, bytes, PROT_NONE);
    return block;
  }

 private:
  static constexpr size_t kBytes = size_t{64} << 30;

  void Protect(int change) {
    const std::lock_guard lock(mutex_);
    users_ += change;
    mprotect(base_, used_, users_ > 0 ? PROT_READ | PROT_WRITE : PROT_NONE);
  }

  char* base_ = static_cast<char*>(
      mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::mutex mutex_;
  size_t used_ = 0;
  int users_ = 0;
};

class TestAllocator final : public Allocator {
 public:
  DataPtr Allocate(size_t bytes, Device device) override {
    TestContext* context = TestContext::Current();
    if (context != nullptr && context->SpoilsRecording()) return {};
    const int64_t size = RoundUp(static_cast<int64_t>(bytes), static_cast<int64_t>(PageBytes()));
    if (TestDevices().used_bytes + size > TestDevices().capacity) return {};
    TestDevices().used_bytes += size;
    ++TestDevices().allocations;
    return {Region::Of(device)->Take(size), device, [=](void* data) { Free(data, size, device); }};
  }

 private:
  static void Free(void* data, int64_t size, Device device) {
    TestDevices().used_bytes -= size;
    std::shared_ptr<void> block(data, [size](void* freed) { madvise(freed, size, MADV_DONTNEED); });
    TestContext* context = TestContext::Current();
    if (context == nullptr) return;
    context->SpoilsRecording();
    if (context->device() == device) context->Retain(std::move(block));
  }
};

// Like CUDA's, it does not wait for any context.
absl::Status CopyAtOnce(const void* from, Device from_device, void* to, Device to_device,
                        size_t bytes) {
  const Region::Access source(Region::Of(from_device));
  const Region::Access target(Region::Of(to_device));
  std::memmove(to, from, bytes);
  return absl::OkStatus();
}

const KernelTable& CpuKernels() {
  static const KernelTable kTable = [] {
    KernelTable table;
    kernels::RegisterCpuKernels(table, kernels::ChosenInstructionSet());
    return table;
  }();
  return kTable;
}

void RegisterTestDevice(BackendRegistry& registry) {
  const auto create = [](Device device, const KernelTable& /*kernels*/,
                         std::shared_ptr<Allocator> allocator, const ContextOptions& options) {
    return std::make_unique<TestContext>(device, std::move(allocator), options);
  };
  const auto check = [](int index) {
    return index >= 0 && index < kTestDeviceCount ? absl::OkStatus()
                                                  : absl::UnavailableError("there are only two");
  };
  using enum DeviceType;
  registry.RegisterKernels(kCustom, TestDeviceKernels());
  registry.RegisterCopier(kCpu, kCustom, &CopyAtOnce);
  registry.RegisterCopier(kCustom, kCpu, &CopyAtOnce);
  registry.RegisterCopier(kCustom, kCustom, &CopyAtOnce);
  registry.Register(kCustom, {create, std::make_shared<TestAllocator>(), check});
}

thread_local std::vector<TestContext*>* entered_contexts = nullptr;  // Null while there are none.

}  // namespace

Device TestDevice(int index) {
  static std::once_flag registered;
  std::call_once(registered, &RegisterTestDevice, BackendRegistry::Global());
  return {DeviceType::kCustom, index};
}

TestDeviceState& TestDevices() {
  static TestDeviceState state;
  return state;
}

class TestContext::Tape final : public Recording {
 public:
  Tape(TestContext& context, std::vector<Job> jobs) : context_(context), jobs_(std::move(jobs)) {
    ++TestDevices().recordings;
  }
  ~Tape() override { --TestDevices().recordings; }

  KernelStatus Replay() override {
    ++TestDevices().replays;
    context_.pending_.insert(context_.pending_.end(), jobs_.begin(), jobs_.end());
    return KernelStatus::kOk;
  }

 private:
  TestContext& context_;
  std::vector<Job> jobs_;
};

TestContext* TestContext::Current() {
  return entered_contexts != nullptr ? entered_contexts->back() : nullptr;
}

TestContext::TestContext(Device device, std::shared_ptr<Allocator> allocator,
                         const ContextOptions& options)
    : Context(device, TestDeviceKernels(), std::move(allocator), {.precision = options.precision}),
      cpu_(CpuKernels(), std::make_shared<CpuAllocator>(), /*threads=*/1) {}

void TestContext::Enter() {
  if (entered_contexts == nullptr) entered_contexts = new std::vector<TestContext*>;
  entered_contexts->push_back(this);
}

void TestContext::Leave() {
  entered_contexts->pop_back();
  if (std::ranges::count(*entered_contexts, this) > 0) return;
  Demand(pending_.empty(), "a scope ended before its work");
  retained_.clear();
  if (entered_contexts->empty()) delete std::exchange(entered_contexts, nullptr);
}

void TestContext::Enqueue(Work work) {
  Demand(Current() == this, "a context was used outside its scope");
  (recording_ ? recorded_ : pending_).push_back({step(), std::move(work)});
}

KernelStatus TestContext::Launch(Work work) {
  if (TestDevices().refuses_kernels) return KernelStatus::kUnsupported;
  if (!recording_) ++TestDevices().launches;
  Enqueue(std::move(work));
  return KernelStatus::kOk;
}

void TestContext::CheckReachable(uintptr_t address) const {
  constexpr uintptr_t kLargestSize = uintptr_t{1} << 32;  // Callers also pass what may be sizes.
  if (address <= kLargestSize || Region::Of(device())->Contains(address)) return;
  unsigned char is_resident = 0;
  void* page = std::bit_cast<void*>(address - address % PageBytes());
  Demand(mincore(page, 1, &is_resident) != 0, "a kernel was given memory of another device");
}

KernelStatus TestContext::CopyBytes(const void* from, void* to, size_t bytes) {
  CheckReachable(reinterpret_cast<uintptr_t>(from));
  CheckReachable(reinterpret_cast<uintptr_t>(to));
  Enqueue([=](Context& cpu) { return cpu.CopyBytes(from, to, bytes); });
  return KernelStatus::kOk;
}

KernelStatus TestContext::Upload(const void* from, void* to, size_t bytes) {
  if (SpoilsRecording()) return KernelStatus::kUnsupported;
  ++TestDevices().uploads;
  const auto* first = static_cast<const char*>(from);
  Enqueue([to, staged = std::vector(first, first + bytes)](Context& cpu) {
    return cpu.CopyBytes(staged.data(), to, staged.size());
  });
  return KernelStatus::kOk;
}

KernelStatus TestContext::Download(const void* from, void* to, size_t bytes) {
  if (SpoilsRecording()) return KernelStatus::kUnsupported;
  ++TestDevices().downloads;
  Enqueue([=](Context& cpu) { return cpu.CopyBytes(from, to, bytes); });
  return Synchronize();
}

// As on a GPU, the work after a failure is still done.
KernelStatus TestContext::Synchronize() {
  if (SpoilsRecording()) return KernelStatus::kUnsupported;
  KernelStatus first_failure = KernelStatus::kOk;
  const Region::Access access(pending_.empty() ? nullptr : Region::Of(device()));
  for (const Job& job : std::exchange(pending_, {})) {
    const KernelStatus status = job.work(cpu_);
    if (status == KernelStatus::kOk || first_failure != KernelStatus::kOk) continue;
    first_failure = status;
    set_failure({.step = job.step});
  }
  retained_.clear();
  return first_failure;
}

bool TestContext::BeginRecording() {
  spoiled_ = false;
  return recording_ = true;
}

std::unique_ptr<Recording> TestContext::EndRecording() {
  recording_ = false;
  std::vector<Job> jobs = std::exchange(recorded_, {});
  return spoiled_ ? nullptr : std::make_unique<Tape>(*this, std::move(jobs));
}

}  // namespace doppio
