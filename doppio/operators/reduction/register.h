#ifndef DOPPIO_OPERATORS_REDUCTION_REGISTER_H_
#define DOPPIO_OPERATORS_REDUCTION_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterReductionOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_REDUCTION_REGISTER_H_
