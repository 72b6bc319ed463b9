#ifndef DOPPIO_OPERATORS_SHAPE_REGISTER_H_
#define DOPPIO_OPERATORS_SHAPE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterCopies(OperatorRegistry& registry);
void RegisterReshapes(OperatorRegistry& registry);
void RegisterConcatAndSplit(OperatorRegistry& registry);
void RegisterStridedCopies(OperatorRegistry& registry);

inline void RegisterShapeOperators(OperatorRegistry& registry) {
  RegisterCopies(registry);
  RegisterReshapes(registry);
  RegisterConcatAndSplit(registry);
  RegisterStridedCopies(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_SHAPE_REGISTER_H_
