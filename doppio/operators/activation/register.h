#ifndef DOPPIO_OPERATORS_ACTIVATION_REGISTER_H_
#define DOPPIO_OPERATORS_ACTIVATION_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterSoftmax(OperatorRegistry& registry);

inline void RegisterActivationOperators(OperatorRegistry& registry) { RegisterSoftmax(registry); }

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_ACTIVATION_REGISTER_H_
