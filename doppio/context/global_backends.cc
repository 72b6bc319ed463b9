// A plug-in links backend.cc but not this file, so it cannot have a registry of its own by mistake.

#include "doppio/context/backend.h"
#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/context/plugin.h"

namespace doppio {

BackendRegistry& BackendRegistry::Global() {
  static BackendRegistry* const registry = [] {
    auto* made = new BackendRegistry;
    RegisterCpuBackend(*made);
    made->RegisterLoader(DeviceType::kCuda, {&FindNvidiaDriver, &LoadCudaBackend});
    return made;
  }();
  return *registry;
}

}  // namespace doppio
