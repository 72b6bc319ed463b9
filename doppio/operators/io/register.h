#ifndef DOPPIO_OPERATORS_IO_REGISTER_H_
#define DOPPIO_OPERATORS_IO_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterIoOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IO_REGISTER_H_
