#ifndef DOPPIO_OPERATORS_LOSS_REGISTER_H_
#define DOPPIO_OPERATORS_LOSS_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterClassificationLosses(OperatorRegistry& registry);
void RegisterDetectronLosses(OperatorRegistry& registry);
void RegisterHierarchicalSoftmax(OperatorRegistry& registry);
void RegisterPointwiseLosses(OperatorRegistry& registry);
void RegisterRankingLosses(OperatorRegistry& registry);

inline void RegisterLossOperators(OperatorRegistry& registry) {
  RegisterClassificationLosses(registry);
  RegisterDetectronLosses(registry);
  RegisterHierarchicalSoftmax(registry);
  RegisterPointwiseLosses(registry);
  RegisterRankingLosses(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_LOSS_REGISTER_H_
