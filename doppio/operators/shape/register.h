#ifndef DOPPIO_OPERATORS_SHAPE_REGISTER_H_
#define DOPPIO_OPERATORS_SHAPE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterShapeOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_SHAPE_REGISTER_H_
