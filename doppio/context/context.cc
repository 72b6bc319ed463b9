#include "doppio/context/context.h"

#include <algorithm>

#include "doppio/context/limits.h"

namespace doppio {

void* Context::ScratchBytes(int64_t count, size_t element_bytes) {
  if (count < 0 || count > kMaxElements) return nullptr;
  const size_t bytes = std::max<int64_t>(count, 1) * element_bytes;
  if (bytes > scratch_bytes_) {
    if (Synchronize() != KernelStatus::kOk) return nullptr;  // Earlier work may still use the old.
    scratch_ = {};
    scratch_ = allocator_->Allocate(bytes, device_);
    scratch_bytes_ = scratch_.get() != nullptr ? bytes : 0;
  }
  return scratch_.get();
}

}  // namespace doppio
