#ifndef DOPPIO_OPERATORS_FILL_REGISTER_H_
#define DOPPIO_OPERATORS_FILL_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterFillOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_FILL_REGISTER_H_
