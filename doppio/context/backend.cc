#include "doppio/context/backend.h"

#include <utility>

namespace doppio {

void BackendRegistry::Register(DeviceType type, Backend backend) {
  const std::lock_guard lock(mutex_);
  EntryOf(type).backend = std::move(backend);
}

void BackendRegistry::RegisterLoader(DeviceType type, Loader loader) {
  const std::lock_guard lock(mutex_);
  EntryOf(type).loader = loader;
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

absl::Status BackendRegistry::Load(DeviceType type) {
  const std::lock_guard lock(mutex_);
  Entry& entry = EntryOf(type);
  if (entry.backend.create_context) return absl::OkStatus();
  if (const auto load = std::exchange(entry.loader.load, nullptr)) {
    // An allocator that the embedder has set stays.
    std::shared_ptr<Allocator> allocator = entry.backend.allocator;
    entry.loaded = load(*this);
    if (allocator) entry.backend.allocator = std::move(allocator);
    if (entry.backend.create_context) return absl::OkStatus();
  }
  DOPPIO_RETURN_IF_ERROR(entry.loaded);
  return Error(absl::StatusCode::kUnavailable, "no back end for ", type,
               " is registered: install one and register it with BackendRegistry, or use the CPU");
}

absl::Status BackendRegistry::Check(Device device) {
  const std::lock_guard lock(mutex_);
  const Entry& entry = EntryOf(device.type);
  absl::Status status;
  if (!entry.backend.create_context && entry.loader.probe) status = entry.loader.probe();
  if (status.ok()) status = Load(device.type);
  if (status.ok() && entry.backend.check_device) status = entry.backend.check_device(device.index);
  return Annotate(status, "cannot use ", device);
}

bool BackendRegistry::HasKernel(DeviceType type, KernelId id) {
  const std::lock_guard lock(mutex_);
  return HasBackend(type) && EntryOf(type).kernels != nullptr &&
         EntryOf(type).kernels->contains(id);
}

absl::StatusOr<std::shared_ptr<Allocator>> BackendRegistry::GetAllocator(Device device) {
  const std::lock_guard lock(mutex_);
  DOPPIO_RETURN_IF_ERROR(Check(device));
  const std::shared_ptr<Allocator>& allocator = EntryOf(device.type).backend.allocator;
  DOPPIO_REQUIRE(allocator != nullptr, device.type, " has no allocator");
  return allocator;
}

absl::StatusOr<std::unique_ptr<Context>> BackendRegistry::CreateContext(
    Device device, const ContextOptions& options) {
  static constexpr KernelTable kNoKernels;
  DOPPIO_ASSIGN_OR_RETURN(std::shared_ptr<Allocator> allocator, GetAllocator(device));
  DOPPIO_REQUIRE(options.threads >= 0 && options.threads <= ThreadPool::kMaxThreads, "cannot use ",
                 options.threads, " threads; the limit is ", ThreadPool::kMaxThreads);
  std::unique_lock lock(mutex_);
  const Entry entry = EntryOf(device.type);
  lock.unlock();
  return entry.backend.create_context(device, entry.kernels ? *entry.kernels : kNoKernels,
                                      std::move(allocator), options);
}

absl::Status BackendRegistry::Copy(const void* from, Device from_device, void* to, Device to_device,
                                   size_t bytes) {
  // Borrowed memory may be the first that is heard of a device.
  if (!from_device.is_cpu()) DOPPIO_RETURN_IF_ERROR(Check(from_device));
  if (!to_device.is_cpu()) DOPPIO_RETURN_IF_ERROR(Check(to_device));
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
