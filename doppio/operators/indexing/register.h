#ifndef DOPPIO_OPERATORS_INDEXING_REGISTER_H_
#define DOPPIO_OPERATORS_INDEXING_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterGather(OperatorRegistry& registry);

inline void RegisterIndexingOperators(OperatorRegistry& registry) { RegisterGather(registry); }

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_INDEXING_REGISTER_H_
