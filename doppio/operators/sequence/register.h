#ifndef DOPPIO_OPERATORS_SEQUENCE_REGISTER_H_
#define DOPPIO_OPERATORS_SEQUENCE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterSequenceOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_SEQUENCE_REGISTER_H_
