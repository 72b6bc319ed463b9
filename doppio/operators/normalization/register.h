#ifndef DOPPIO_OPERATORS_NORMALIZATION_REGISTER_H_
#define DOPPIO_OPERATORS_NORMALIZATION_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterNormalizationOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_NORMALIZATION_REGISTER_H_
