#include "doppio/context/kernel_error.h"

namespace doppio {

absl::Status KernelError(KernelStatus failure) {
  switch (failure) {
    case KernelStatus::kOk:
      return absl::OkStatus();
    case KernelStatus::kOutOfMemory:
      return absl::ResourceExhaustedError("out of memory");
    case KernelStatus::kIndexOutOfRange:
      return Invalid("an index or a length is out of range");
    case KernelStatus::kDivisionByZero:
      return Invalid("integer division by zero");
    case KernelStatus::kUnsupported:
      return absl::UnimplementedError("this device has no kernel for these inputs");
    case KernelStatus::kDeviceFailure:
      break;
  }
  return absl::InternalError("the device reported a failure");
}

}  // namespace doppio
