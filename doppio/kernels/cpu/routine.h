// Lets plain C++ that plans and splits work call the vector loops of a context's instruction set.

#ifndef DOPPIO_KERNELS_CPU_ROUTINE_H_
#define DOPPIO_KERNELS_CPU_ROUTINE_H_

#include <string_view>

#include "doppio/context/context.h"

namespace doppio::kernels {

// Names a struct of function pointers in the CPU's kernel table.
template <typename Table>
struct Routines : KernelId {
  using Function = const Table&();

  consteval explicit Routines(std::string_view name) : KernelId(name) {}
  const Table& operator()(const Context& context) const { return context.kernels().Find(*this)(); }
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_ROUTINE_H_
