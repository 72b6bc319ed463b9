#ifndef DOPPIO_OPERATORS_MATMUL_REGISTER_H_
#define DOPPIO_OPERATORS_MATMUL_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterMatmulOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_MATMUL_REGISTER_H_
