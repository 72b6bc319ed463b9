#ifndef DOPPIO_GRAPH_CONTROL_REGISTER_H_
#define DOPPIO_GRAPH_CONTROL_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterIfWhile(OperatorRegistry& registry);
void RegisterOnnxWhile(OperatorRegistry& registry);
void RegisterRecurrentNetwork(OperatorRegistry& registry);
void RegisterScopes(OperatorRegistry& registry);

inline void RegisterControlOperators(OperatorRegistry& registry) {
  RegisterIfWhile(registry);
  RegisterOnnxWhile(registry);
  RegisterRecurrentNetwork(registry);
  RegisterScopes(registry);
}

}  // namespace doppio

#endif  // DOPPIO_GRAPH_CONTROL_REGISTER_H_
