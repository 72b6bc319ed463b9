#ifndef DOPPIO_OPERATORS_IMAGE_REGISTER_H_
#define DOPPIO_OPERATORS_IMAGE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterChannelMoves(OperatorRegistry& registry);
void RegisterRemaps(OperatorRegistry& registry);
void RegisterPlaneOperators(OperatorRegistry& registry);
void RegisterPixelConversions(OperatorRegistry& registry);

inline void RegisterImageOperators(OperatorRegistry& registry) {
  RegisterChannelMoves(registry);
  RegisterRemaps(registry);
  RegisterPlaneOperators(registry);
  RegisterPixelConversions(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IMAGE_REGISTER_H_
