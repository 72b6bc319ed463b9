#ifndef DOPPIO_OPERATORS_EMBEDDING_REGISTER_H_
#define DOPPIO_OPERATORS_EMBEDDING_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterEmbeddingOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_EMBEDDING_REGISTER_H_
