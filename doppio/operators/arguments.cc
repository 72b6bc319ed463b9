#include "doppio/operators/arguments.h"

#include <algorithm>
#include <type_traits>

#include "absl/strings/ascii.h"

namespace doppio {
namespace {

std::span<const float> FloatsOf(const Argument& argument) {
  return argument.floats.defined() ? argument.floats.values<float>() : std::span<const float>();
}

bool SameValue(const Argument& a, const Argument& b) {
  return a.i == b.i && a.f == b.f && a.s == b.s && a.ints == b.ints && a.strings == b.strings &&
         std::ranges::equal(FloatsOf(a), FloatsOf(b));
}

template <typename T>
std::optional<T> ValueOf(const Argument& argument) {
  if constexpr (std::is_same_v<T, int64_t>) {
    return argument.i;
  } else if constexpr (std::is_same_v<T, float>) {
    // Python writes `scale=2` as an integer.
    return !argument.f && argument.i ? static_cast<float>(*argument.i) : argument.f;
  } else {
    return argument.s;
  }
}

template <typename T>
constexpr std::string_view kKind = std::is_same_v<T, int64_t> ? "int"
                                   : std::is_same_v<T, float> ? "float"
                                                              : "string";

}  // namespace

const Argument* Arguments::Lookup(std::string_view name, std::string_view kind, Piece fallback,
                                  bool required) {
  if (uses_ != nullptr && std::ranges::find(*uses_, name, &Use::name) == uses_->end()) {
    uses_->push_back({std::string(name), kind, CatPieces({fallback}), required});
  }
  const Argument* first = nullptr;
  for (const Argument& argument : definition_.arguments) {
    if (argument.name != name) continue;
    if (first == nullptr) {
      first = &argument;
    } else {
      Require(SameValue(*first, argument), "argument `", name, "` is given twice, differently");
    }
  }
  Require(first != nullptr || !required, "argument `", name, "` is missing");
  return first;
}

template <typename T>
std::optional<T> Arguments::Scalar(std::string_view name, const T* fallback, bool required) {
  const Argument* argument =
      Lookup(name, kKind<T>, fallback ? Piece(*fallback) : Piece(""), required);
  if (argument == nullptr) return std::nullopt;
  std::optional<T> value = ValueOf<T>(*argument);
  Require(value.has_value(), "argument `", name, "` must be one ", kKind<T>);
  return value;
}

int64_t Arguments::Int(std::string_view name, int64_t fallback) {
  return Scalar(name, &fallback, false).value_or(fallback);
}
bool Arguments::Bool(std::string_view name, bool fallback) {
  return Int(name, fallback ? 1 : 0) != 0;
}
float Arguments::Float(std::string_view name, float fallback) {
  return Scalar(name, &fallback, false).value_or(fallback);
}
std::string Arguments::String(std::string_view name, std::string_view fallback) {
  const std::string text(fallback);
  return Scalar(name, &text, false).value_or(text);
}

std::optional<int64_t> Arguments::OptionalInt(std::string_view name) {
  return Scalar<int64_t>(name, nullptr, false);
}
std::optional<float> Arguments::OptionalFloat(std::string_view name) {
  return Scalar<float>(name, nullptr, false);
}
std::optional<std::string> Arguments::OptionalString(std::string_view name) {
  return Scalar<std::string>(name, nullptr, false);
}

int64_t Arguments::RequiredInt(std::string_view name) {
  return Scalar<int64_t>(name, nullptr, true).value_or(1);
}
float Arguments::RequiredFloat(std::string_view name) {
  return Scalar<float>(name, nullptr, true).value_or(1);
}
std::string Arguments::RequiredString(std::string_view name) {
  return Scalar<std::string>(name, nullptr, true).value_or("");
}

std::span<const int64_t> Arguments::Ints(std::string_view name) {
  const Argument* argument = Raw(name, "ints");
  return argument ? argument->ints : std::span<const int64_t>();
}
std::span<const float> Arguments::Floats(std::string_view name) {
  const Argument* argument = Raw(name, "floats");
  return argument ? FloatsOf(*argument) : std::span<const float>();
}
std::span<const std::string> Arguments::Strings(std::string_view name) {
  const Argument* argument = Raw(name, "strings");
  return argument ? argument->strings : std::span<const std::string>();
}

const Argument* Arguments::Raw(std::string_view name, std::string_view kind) {
  return Lookup(name, kind, "", false);
}

Order Arguments::ImageOrder(Order fallback) {
  const std::string text = String("order", fallback == Order::kNchw ? "NCHW" : "NHWC");
  const std::string upper = absl::AsciiStrToUpper(text);
  Require(upper == "NCHW" || upper == "NHWC", "`order` must be NCHW or NHWC, not ", Quote(text));
  return upper == "NHWC" ? Order::kNhwc : Order::kNchw;
}

}  // namespace doppio
