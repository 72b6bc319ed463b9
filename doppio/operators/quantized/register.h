#ifndef DOPPIO_OPERATORS_QUANTIZED_REGISTER_H_
#define DOPPIO_OPERATORS_QUANTIZED_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterQuantizedOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_QUANTIZED_REGISTER_H_
