#ifndef DOPPIO_OPERATORS_LOSS_REGISTER_H_
#define DOPPIO_OPERATORS_LOSS_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterLossOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_LOSS_REGISTER_H_
