#include "doppio/graph/placement.h"

#include "doppio/context/backend.h"

namespace doppio {

absl::StatusOr<Device> ChooseDevice(const NetDefinition& net, std::optional<Device> forced,
                                    const Environment& environment) {
  if (forced) {
    DOPPIO_RETURN_IF_ERROR(BackendRegistry::Global().Check(*forced));
    if (forced->is_cpu()) return *forced;
    return Error(absl::StatusCode::kUnimplemented, "nets run on the CPU only, not on ", *forced);
  }
  for (const OperatorDefinition& definition : net.operators) {
    if (!definition.device || definition.device->is_cpu()) continue;
    if (environment.log) {
      environment.log(Cat("the net asks for ", *definition.device,
                          ", which is not available; it runs on the CPU"));
    }
    break;
  }
  return Device{};
}

}  // namespace doppio
