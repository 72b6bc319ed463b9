// The entry point of libdoppio_cuda.

#include "doppio/context/plugin.h"

#include <string_view>

#include "doppio/context/cuda/cuda_backend.h"
#include "doppio/kernels/cuda/register.h"

bool DoppioRegisterBackend(const char* version, doppio::BackendRegistry* registry) {
  if (std::string_view(version) != DOPPIO_VERSION) return false;
  static const doppio::KernelTable kKernels = [] {
    doppio::KernelTable table;
    doppio::kernels::RegisterCudaKernels(table);
    return table;
  }();
  registry->RegisterKernels(doppio::DeviceType::kCuda, kKernels);
  doppio::RegisterCudaBackend(*registry);
  return true;
}
