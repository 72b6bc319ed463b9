// JSON for the subcommands' --json.

#ifndef DOPPIO_CLI_JSON_H_
#define DOPPIO_CLI_JSON_H_

#include <nlohmann/json.hpp>
#include <string>

namespace doppio::cli {

using Json = nlohmann::ordered_json;

// One line of ASCII, so that it is safe on a terminal too. Invalid UTF-8 becomes U+FFFD.
inline std::string JsonLine(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace doppio::cli

#endif  // DOPPIO_CLI_JSON_H_
