#ifndef DOPPIO_OPERATORS_FILL_REGISTER_H_
#define DOPPIO_OPERATORS_FILL_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterConstantFills(OperatorRegistry& registry);
void RegisterGivenFills(OperatorRegistry& registry);
void RegisterRandomFills(OperatorRegistry& registry);
void RegisterRanges(OperatorRegistry& registry);
void RegisterSampling(OperatorRegistry& registry);

inline void RegisterFillOperators(OperatorRegistry& registry) {
  RegisterConstantFills(registry);
  RegisterGivenFills(registry);
  RegisterRandomFills(registry);
  RegisterRanges(registry);
  RegisterSampling(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_FILL_REGISTER_H_
