#ifndef DOPPIO_OPERATORS_POOLING_REGISTER_H_
#define DOPPIO_OPERATORS_POOLING_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterPools(OperatorRegistry& registry);

inline void RegisterPoolingOperators(OperatorRegistry& registry) { RegisterPools(registry); }

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_POOLING_REGISTER_H_
