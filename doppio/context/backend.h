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

struct Backend {
  using ContextFactory = std::function<absl::StatusOr<std::unique_ptr<Context>>(
      Device, const KernelTable&, std::shared_ptr<Allocator>, const ContextOptions&)>;

  ContextFactory create_context;
  std::shared_ptr<Allocator> allocator;
  // Says why a device cannot be used. Null if all can.
  absl::Status (*check_device)(int index) = nullptr;
};

// Thread-safe. Back ends join by a call, never by a static initialiser, which a linker may drop.
class BackendRegistry {
 public:
  // Copies bytes from one device to another, and waits until they are there.
  using Copier = absl::Status (*)(const void* from, Device from_device, void* to, Device to_device,
                                  size_t bytes);

  // A back end that joins on first use.
  struct Loader {
    absl::Status (*probe)() = nullptr;  // Quickly finds reasons why `load` would be in vain.
    absl::Status (*load)(BackendRegistry&) = nullptr;
  };

  // Has the CPU from its first use, and is never destroyed: tensors may be globals.
  static BackendRegistry& Global();

  void Register(DeviceType type, Backend backend);
  void RegisterLoader(DeviceType type, Loader loader);
  void RegisterCopier(DeviceType from, DeviceType to, Copier copier);
  // `kernels` lives for as long as the process. Contexts made earlier keep the table that they had.
  void RegisterKernels(DeviceType type, const KernelTable& kernels);
  // Memory from the old allocator stays valid, and goes back to it.
  void SetAllocator(DeviceType type, std::shared_ptr<Allocator> allocator);

  // Fails, saying why or what to install, for a device that cannot be used.
  absl::Status Check(Device device);
  // These two are about the back end, whether or not the machine has such a device.
  bool HasBackend(DeviceType type) { return Load(type).ok(); }
  bool HasKernel(DeviceType type, KernelId id);

  absl::StatusOr<std::shared_ptr<Allocator>> GetAllocator(Device device);
  absl::StatusOr<std::unique_ptr<Context>> CreateContext(Device device,
                                                         const ContextOptions& options);
  absl::Status Copy(const void* from, Device from_device, void* to, Device to_device, size_t bytes);

 private:
  struct Entry {
    Backend backend;
    const KernelTable* kernels = nullptr;
    std::array<Copier, kDeviceTypeCount> copy_to{};
    Loader loader;
    absl::Status loaded;
  };

  Entry& EntryOf(DeviceType type) { return entries_[static_cast<int>(type)]; }
  absl::Status Load(DeviceType type);

  std::recursive_mutex mutex_;  // A loader registers while it is held.
  std::array<Entry, kDeviceTypeCount> entries_;
};

inline absl::StatusOr<std::unique_ptr<Context>> CreateContext(Device device,
                                                              const ContextOptions& options = {}) {
  return BackendRegistry::Global().CreateContext(device, options);
}

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_BACKEND_H_
