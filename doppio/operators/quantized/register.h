#ifndef DOPPIO_OPERATORS_QUANTIZED_REGISTER_H_
#define DOPPIO_OPERATORS_QUANTIZED_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterInt8Conversions(OperatorRegistry& registry);
void RegisterInt8Elementwise(OperatorRegistry& registry);
void RegisterInt8FloatTwins(OperatorRegistry& registry);
void RegisterInt8Layers(OperatorRegistry& registry);
void RegisterInt8Moves(OperatorRegistry& registry);
void RegisterInt8Pools(OperatorRegistry& registry);

inline void RegisterQuantizedOperators(OperatorRegistry& registry) {
  RegisterInt8Conversions(registry);
  RegisterInt8Elementwise(registry);
  RegisterInt8FloatTwins(registry);
  RegisterInt8Layers(registry);
  RegisterInt8Moves(registry);
  RegisterInt8Pools(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_QUANTIZED_REGISTER_H_
