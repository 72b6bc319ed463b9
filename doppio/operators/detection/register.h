#ifndef DOPPIO_OPERATORS_DETECTION_REGISTER_H_
#define DOPPIO_OPERATORS_DETECTION_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterBatchSelection(OperatorRegistry& registry);
void RegisterBoxNms(OperatorRegistry& registry);
void RegisterKeypoints(OperatorRegistry& registry);
void RegisterProposals(OperatorRegistry& registry);
void RegisterPyramid(OperatorRegistry& registry);
void RegisterRmac(OperatorRegistry& registry);
void RegisterRoiAlign(OperatorRegistry& registry);
void RegisterRoiPool(OperatorRegistry& registry);

inline void RegisterDetectionOperators(OperatorRegistry& registry) {
  RegisterBatchSelection(registry);
  RegisterBoxNms(registry);
  RegisterKeypoints(registry);
  RegisterProposals(registry);
  RegisterPyramid(registry);
  RegisterRmac(registry);
  RegisterRoiAlign(registry);
  RegisterRoiPool(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_DETECTION_REGISTER_H_
