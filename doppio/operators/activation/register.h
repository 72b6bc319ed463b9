#ifndef DOPPIO_OPERATORS_ACTIVATION_REGISTER_H_
#define DOPPIO_OPERATORS_ACTIVATION_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterActivations(OperatorRegistry& registry);
void RegisterDropout(OperatorRegistry& registry);
void RegisterSoftmax(OperatorRegistry& registry);

inline void RegisterActivationOperators(OperatorRegistry& registry) {
  RegisterActivations(registry);
  RegisterDropout(registry);
  RegisterSoftmax(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_ACTIVATION_REGISTER_H_
