#ifndef DOPPIO_OPERATORS_REDUCTION_REGISTER_H_
#define DOPPIO_OPERATORS_REDUCTION_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterFixedAxisReductions(OperatorRegistry& registry);
void RegisterHistograms(OperatorRegistry& registry);
void RegisterReductionsOverAxes(OperatorRegistry& registry);
void RegisterSelection(OperatorRegistry& registry);

inline void RegisterReductionOperators(OperatorRegistry& registry) {
  RegisterFixedAxisReductions(registry);
  RegisterHistograms(registry);
  RegisterReductionsOverAxes(registry);
  RegisterSelection(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_REDUCTION_REGISTER_H_
