// Device memory and who frees it.

#ifndef DOPPIO_CONTEXT_ALLOCATOR_H_
#define DOPPIO_CONTEXT_ALLOCATOR_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "doppio/context/device.h"

namespace doppio {

// Memory that carries its device and its deleter, so that it may outlive a change of allocator, or
// be borrowed.
class DataPtr {
 public:
  using Deleter = std::function<void(void*)>;

  DataPtr() = default;
  DataPtr(void* data, Device device, Deleter deleter)
      : data_(data, std::move(deleter)), device_(device) {}

  // Memory that somebody else frees. `owner`, if any, is held for as long as this pointer is.
  static DataPtr Borrow(void* data, Device device, std::shared_ptr<const void> owner = nullptr) {
    return {data, device, [owner = std::move(owner)](void* /*data*/) {}};
  }

  void* get() const { return data_.get(); }
  Device device() const { return device_; }

 private:
  std::unique_ptr<void, Deleter> data_;
  Device device_;
};

// The source of one device type's memory. Implementations are thread-safe. Memory that is freed
// inside a `Context::Scope` must last for the work that the context has been given.
class Allocator {
 public:
  virtual ~Allocator() = default;

  // Uninitialised memory aligned to 64 bytes, or a null pointer if there is none. `bytes` > 0.
  virtual DataPtr Allocate(size_t bytes, Device device) = 0;
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_ALLOCATOR_H_
