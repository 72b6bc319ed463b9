// The registry of device types: their contexts, allocators, kernels and copies.

#ifndef DOPPIO_CONTEXT_BACKEND_H_
#define DOPPIO_CONTEXT_BACKEND_H_

#include <array>
#include <functional>
#include <memory>
#include <mutex>

#include "doppio/base/status.h"
#include "doppio/context/allocator.h"
#include "doppio/context/context.h"

namespace doppio {

struct ContextOptions {
  int threads = 0;  // 0 means one for each CPU that the process may use.
};

struct Backend {
  using ContextFactory = std::function<absl::StatusOr<std::unique_ptr<Context>>(
      Device, const KernelTable&, std::shared_ptr<Allocator>, const ContextOptions&)>;

  ContextFactory create_context;
  std::shared_ptr<Allocator> allocator;
};

// Thread-safe. Back ends join by a call, never by a static initialiser, which a linker may drop.
class BackendRegistry {
 public:
  // Copies bytes from one device to another, and waits until they are there.
  using Copier = absl::Status (*)(const void* from, Device from_device, void* to, Device to_device,
                                  size_t bytes);

  // Has the CPU from its first use, and is never destroyed: tensors may be globals.
  static BackendRegistry& Global();

  void Register(DeviceType type, Backend backend);
  void RegisterCopier(DeviceType from, DeviceType to, Copier copier);
  // `kernels` lives for as long as the process. Contexts made earlier keep the table that they had.
  void RegisterKernels(DeviceType type, const KernelTable& kernels);
  // Memory from the old allocator stays valid, and goes back to it.
  void SetAllocator(DeviceType type, std::shared_ptr<Allocator> allocator);

  // Fails, saying what to install, for a type that has no back end.
  absl::Status Check(DeviceType type) const;
  bool HasKernel(DeviceType type, KernelId id) const;
  absl::StatusOr<std::shared_ptr<Allocator>> GetAllocator(DeviceType type) const;
  absl::StatusOr<std::unique_ptr<Context>> CreateContext(Device device,
                                                         const ContextOptions& options) const;
  absl::Status Copy(const void* from, Device from_device, void* to, Device to_device,
                    size_t bytes) const;

 private:
  struct Entry {
    Backend backend;
    const KernelTable* kernels = nullptr;
    std::array<Copier, kDeviceTypeCount> copy_to{};
  };

  Entry& EntryOf(DeviceType type) { return entries_[static_cast<int>(type)]; }
  const Entry& EntryOf(DeviceType type) const { return entries_[static_cast<int>(type)]; }

  mutable std::mutex mutex_;
  std::array<Entry, kDeviceTypeCount> entries_;
};

inline absl::StatusOr<std::unique_ptr<Context>> CreateContext(Device device,
                                                              const ContextOptions& options = {}) {
  return BackendRegistry::Global().CreateContext(device, options);
}

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_BACKEND_H_
