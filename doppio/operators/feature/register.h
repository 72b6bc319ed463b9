#ifndef DOPPIO_OPERATORS_FEATURE_REGISTER_H_
#define DOPPIO_OPERATORS_FEATURE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterFeatureOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_FEATURE_REGISTER_H_
