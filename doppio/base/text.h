// Building messages from values of mixed types.

#ifndef DOPPIO_BASE_TEXT_H_
#define DOPPIO_BASE_TEXT_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace doppio {

// One part of a message: text, a number, or anything with a `ToString` overload. It only points at
// its value, so that a call site costs a few stores and all formatting stays out of line.
class Piece {
 public:
  template <typename T>
  Piece(const T& value)  // NOLINT(google-explicit-constructor)
      : value_(&value), append_(&AppendAs<T>) {}
  Piece(const char* text)  // NOLINT(google-explicit-constructor)
      : value_(text), append_(&AppendCString) {}

  void AppendTo(std::string& out) const { append_(value_, out); }

 private:
  static void AppendCString(const void* text, std::string& out);
  static void AppendNumber(int64_t value, std::string& out);
  static void AppendNumber(uint64_t value, std::string& out);
  static void AppendNumber(double value, std::string& out);

  template <typename T>
  static void AppendAs(const void* pointer, std::string& out) {
    const T& value = *static_cast<const T*>(pointer);
    if constexpr (std::is_same_v<T, char>) {
      out += value;
    } else if constexpr (std::is_floating_point_v<T>) {
      AppendNumber(static_cast<double>(value), out);
    } else if constexpr (std::is_unsigned_v<T>) {
      AppendNumber(static_cast<uint64_t>(value), out);
    } else if constexpr (std::is_integral_v<T>) {
      AppendNumber(static_cast<int64_t>(value), out);
    } else if constexpr (requires { ToString(value); }) {
      out += ToString(value);
    } else {
      out.append(value.data(), value.size());
    }
  }

  const void* value_;
  void (*append_)(const void*, std::string&);
};

std::string CatPieces(std::initializer_list<Piece> pieces);

// Cat("X is ", shape, " but needs ", 4, " axes")
template <typename... Parts>
std::string Cat(const Parts&... parts) {
  return CatPieces({Piece(parts)...});
}

// `text` with control characters and invalid UTF-8 escaped, so that it is safe on a terminal.
std::string Printable(std::string_view text);

// A user's name or path for a message: printable, in single quotes, and cut if very long.
std::string Quote(std::string_view text);

// 'a', 'b' and 'c'. Names past the first `limit` are only counted.
std::string QuoteAll(std::span<const std::string> names, size_t limit = 20);

}  // namespace doppio

#endif  // DOPPIO_BASE_TEXT_H_
