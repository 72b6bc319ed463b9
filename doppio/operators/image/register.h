#ifndef DOPPIO_OPERATORS_IMAGE_REGISTER_H_
#define DOPPIO_OPERATORS_IMAGE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterImageOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IMAGE_REGISTER_H_
