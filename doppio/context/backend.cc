#include "doppio/context/backend.h"

#include <utility>

#include "doppio/context/cpu/cpu_backend.h"

namespace doppio {

BackendRegistry& BackendRegistry::Global() {
  static BackendRegistry* const registry = [] {
    auto* made = new BackendRegistry;
    RegisterCpuBackend(*made);
    return made;
  }();
  return *registry;
}

void BackendRegistry::Register(DeviceType type, Backend backend) {
  const std::lock_guard lock(mutex_);
  EntryOf(type).backend = std::move(backend);
}

void BackendRegistry::RegisterCopier(DeviceType from, DeviceType to, Copier copier) {
  const std::lock_guard lock(mutex_);
  EntryOf(from).copy_to[static_cast<int>(to)] = copier;
}

void BackendRegistry::RegisterKernels(DeviceType type, const KernelTable& kernels) {
  const std::lock_guard lock(mutex_);
  EntryOf(type).kernels = &kernels;
}

void BackendRegistry::SetAllocator(DeviceType type, std::shared_ptr<Allocator> allocator) {
  const std::lock_guard lock(mutex_);
  EntryOf(type).backend.allocator = std::move(allocator);
}

absl::Status BackendRegistry::Check(DeviceType type) const {
  const std::lock_guard lock(mutex_);
  const Backend& backend = EntryOf(type).backend;
  if (backend.create_context && backend.allocator) return absl::OkStatus();
  return Error(absl::StatusCode::kUnavailable, "no back end for ", type,
               " is registered: install one and register it with BackendRegistry, or use the CPU");
}

bool BackendRegistry::HasKernel(DeviceType type, KernelId id) const {
  const std::lock_guard lock(mutex_);
  return EntryOf(type).kernels != nullptr && EntryOf(type).kernels->contains(id);
}

absl::StatusOr<std::shared_ptr<Allocator>> BackendRegistry::GetAllocator(DeviceType type) const {
  DOPPIO_RETURN_IF_ERROR(Check(type));
  const std::lock_guard lock(mutex_);
  return EntryOf(type).backend.allocator;
}

absl::StatusOr<std::unique_ptr<Context>> BackendRegistry::CreateContext(
    Device device, const ContextOptions& options) const {
  static constexpr KernelTable kNoKernels;
  DOPPIO_RETURN_IF_ERROR(Check(device.type));
  DOPPIO_REQUIRE(options.threads >= 0 && options.threads <= ThreadPool::kMaxThreads, "cannot use ",
                 options.threads, " threads; the limit is ", ThreadPool::kMaxThreads);
  std::unique_lock lock(mutex_);
  const Entry entry = EntryOf(device.type);
  lock.unlock();
  return entry.backend.create_context(device, entry.kernels ? *entry.kernels : kNoKernels,
                                      entry.backend.allocator, options);
}

absl::Status BackendRegistry::Copy(const void* from, Device from_device, void* to, Device to_device,
                                   size_t bytes) const {
  std::unique_lock lock(mutex_);
  const Copier copier = EntryOf(from_device.type).copy_to[static_cast<int>(to_device.type)];
  lock.unlock();
  if (copier == nullptr) {
    return Error(absl::StatusCode::kUnavailable, "cannot copy from ", from_device, " to ",
                 to_device);
  }
  return copier(from, from_device, to, to_device, bytes);
}

}  // namespace doppio
