// Setting every element to one value.

#ifndef DOPPIO_KERNELS_FILL_H_
#define DOPPIO_KERNELS_FILL_H_

#include <cstdint>
#include <cstring>

#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

struct FillValue {
  template <typename T>
  static FillValue Of(T value) {
    FillValue made{sizeof(T)};
    std::memcpy(&made.bits, &value, sizeof(T));
    return made;
  }

  int bytes = 4;                 // 1, 2, 4 or 8.
  uint64_t bits = 0;             // The element is its first bytes...
  const void* source = nullptr;  // ...unless this points to one on the device.
};

inline constexpr DispatchStub<KernelStatus(Context&, FillValue value, int64_t count, void* y)> fill{
    "fill"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_FILL_H_
