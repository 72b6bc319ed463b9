// The memory behind one or more tensors.

#ifndef DOPPIO_CONTEXT_STORAGE_H_
#define DOPPIO_CONTEXT_STORAGE_H_

#include <cstddef>
#include <cstdint>
#include <utility>

#include "doppio/base/status.h"
#include "doppio/context/allocator.h"
#include "doppio/context/dtype.h"

namespace doppio {

class Storage {
 public:
  explicit Storage(Device device) : memory_(DataPtr::Borrow(nullptr, device)) {}
  // Holds plain elements in memory that is already there.
  Storage(DataPtr memory, size_t bytes) : memory_(std::move(memory)), bytes_(bytes) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() { Clear(); }

  // Makes room for `count` elements. If that takes new memory, the old contents are lost, and
  // every tensor on this storage sees the new memory.
  absl::Status Reserve(DType dtype, int64_t count);

  void* data() const { return memory_.get(); }
  size_t bytes() const { return bytes_; }
  Device device() const { return memory_.device(); }

 private:
  void Clear();

  DataPtr memory_;
  size_t bytes_ = 0;
  DType constructed_ = DType::kUndefined;  // Set while the memory holds strings or objects.
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_STORAGE_H_
