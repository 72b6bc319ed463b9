// From a kernel's plain result to a status.

#ifndef DOPPIO_CONTEXT_KERNEL_ERROR_H_
#define DOPPIO_CONTEXT_KERNEL_ERROR_H_

#include "doppio/base/status.h"
#include "doppio/context/kernel_table.h"

namespace doppio {

[[gnu::cold]] absl::Status KernelError(KernelStatus failure);

inline absl::Status AsStatus(KernelStatus status) {
  return status == KernelStatus::kOk ? absl::OkStatus() : KernelError(status);
}

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_KERNEL_ERROR_H_
