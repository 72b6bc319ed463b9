#ifndef DOPPIO_GRAPH_CONTROL_REGISTER_H_
#define DOPPIO_GRAPH_CONTROL_REGISTER_H_

namespace doppio {

class OperatorRegistry;

inline void RegisterControlOperators(OperatorRegistry& /*registry*/) {}

}  // namespace doppio

#endif  // DOPPIO_GRAPH_CONTROL_REGISTER_H_
