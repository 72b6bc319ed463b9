#ifndef DOPPIO_OPERATORS_DETECTION_REGISTER_H_
#define DOPPIO_OPERATORS_DETECTION_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterDetectionOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_DETECTION_REGISTER_H_
