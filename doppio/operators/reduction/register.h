#ifndef DOPPIO_OPERATORS_REDUCTION_REGISTER_H_
#define DOPPIO_OPERATORS_REDUCTION_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterReductionsOverAxes(OperatorRegistry& registry);
void RegisterSelection(OperatorRegistry& registry);

inline void RegisterReductionOperators(OperatorRegistry& registry) {
  RegisterReductionsOverAxes(registry);
  RegisterSelection(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_REDUCTION_REGISTER_H_
