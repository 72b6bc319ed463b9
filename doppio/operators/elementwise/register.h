#ifndef DOPPIO_OPERATORS_ELEMENTWISE_REGISTER_H_
#define DOPPIO_OPERATORS_ELEMENTWISE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterElementwiseOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_ELEMENTWISE_REGISTER_H_
