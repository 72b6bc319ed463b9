// A layout that a kernel wants its weights in.

#ifndef DOPPIO_CONTEXT_PACKING_H_
#define DOPPIO_CONTEXT_PACKING_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "doppio/context/context.h"

namespace doppio {

// Self-contained: a `Weight` keeps it for longer than the kernel that asked for it lives.
class Packing {
 public:
  // Packings with equal keys turn one weight into the same bytes.
  struct Key {
    std::string_view form;  // A literal.
    std::array<int64_t, 8> parameters{};

    friend bool operator==(const Key&, const Key&) = default;
  };

  virtual ~Packing() = default;

  virtual Key key() const = 0;
  virtual int64_t bytes() const = 0;

  // Both pointers are to memory of the context's device. It leaves the context's scratch alone.
  virtual KernelStatus Pack(Context& context, const void* original, void* packed) const = 0;

  // A CPU packing that can give back the original bit for bit lets the original be freed.
  virtual bool reversible() const { return false; }
  virtual void Unpack(const void* /*packed*/, void* /*original*/) const {}

  // Whether it is reversible and `Pack` may get one pointer twice. It then fails, if at all, before
  // it writes. That halves the fresh memory that loading touches, which is most of its time.
  virtual bool packs_in_place() const { return false; }
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_PACKING_H_
