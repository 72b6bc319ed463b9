#include "doppio/context/context.h"

#include <algorithm>

#include "doppio/context/limits.h"

namespace doppio {

Context::Context(Device device, const KernelTable& kernels, std::shared_ptr<Allocator> allocator,
                 const ContextOptions& options)
    : device_(device),
      kernels_(&kernels),
      allocator_(std::move(allocator)),
      threads_(std::max(options.threads, 1)),
      precision_(options.precision) {}

void* Context::ScratchBytes(int64_t count, size_t element_bytes) {
  if (count < 0 || count > kMaxElements) return nullptr;
  const size_t bytes = std::max<int64_t>(count, 1) * element_bytes;
  if (bytes > scratch_bytes_) {
    DataPtr larger = allocator_->Allocate(bytes, device_);
    if (larger.get() == nullptr) return nullptr;
    scratch_ = std::move(larger);
    scratch_bytes_ = bytes;
  }
  return scratch_.get();
}

}  // namespace doppio
