#ifndef DOPPIO_OPERATORS_ELEMENTWISE_REGISTER_H_
#define DOPPIO_OPERATORS_ELEMENTWISE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterBinaryOperators(OperatorRegistry& registry);
void RegisterCasts(OperatorRegistry& registry);
void RegisterElementwiseChain(OperatorRegistry& registry);
void RegisterSelections(OperatorRegistry& registry);
void RegisterUnaryOperators(OperatorRegistry& registry);
void RegisterVariadicOperators(OperatorRegistry& registry);

inline void RegisterElementwiseOperators(OperatorRegistry& registry) {
  RegisterBinaryOperators(registry);
  RegisterCasts(registry);
  RegisterElementwiseChain(registry);
  RegisterSelections(registry);
  RegisterUnaryOperators(registry);
  RegisterVariadicOperators(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_ELEMENTWISE_REGISTER_H_
