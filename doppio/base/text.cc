#include "doppio/base/text.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace doppio {
namespace {

// The length of the well-formed, visible UTF-8 character that starts `text`, or 0.
size_t VisibleCharacterLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr uint32_t kSmallest[] = {0, 0, 0xa0, 0x800, 0x10000};  // Below 0xa0 are controls.
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders_text =
      (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < kSmallest[length] || code > 0x10ffff || surrogate || reorders_text ? 0 : length;
}

}  // namespace

void Piece::AppendCString(const void* text, std::string& out) {
  out += static_cast<const char*>(text);
}
void Piece::AppendNumber(int64_t value, std::string& out) { absl::StrAppend(&out, value); }
void Piece::AppendNumber(uint64_t value, std::string& out) { absl::StrAppend(&out, value); }
void Piece::AppendNumber(double value, std::string& out) { absl::StrAppend(&out, value); }

std::string CatPieces(std::initializer_list<Piece> pieces) {
  std::string out;
  for (const Piece& piece : pieces) piece.AppendTo(out);
  return out;
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t length = VisibleCharacterLength(text);
    if (length > 0) {
      out += text.substr(0, length);
    } else {
      absl::StrAppendFormat(&out, "\\x%02x", static_cast<uint8_t>(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 400;
  return Cat("'", Printable(text.substr(0, kLongest)), text.size() > kLongest ? "...'" : "'");
}

std::string QuoteAll(std::span<const std::string> names, size_t limit) {
  std::string out;
  const size_t shown = std::min(names.size(), limit);
  for (size_t i = 0; i < shown; ++i) {
    if (i > 0) out += i + 1 == names.size() ? " and " : ", ";
    out += Quote(names[i]);
  }
  if (shown < names.size()) out += Cat(" and ", names.size() - shown, " more");
  return out;
}

}  // namespace doppio
