#include "doppio/context/device.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "doppio/base/text.h"

namespace doppio {
namespace {

constexpr std::string_view kDeviceTypeNames[kDeviceTypeCount] = {"cpu", "cuda", "custom"};

}  // namespace

std::string_view ToString(DeviceType type) { return kDeviceTypeNames[static_cast<int>(type)]; }

std::string ToString(Device device) {
  return device.is_cpu() ? Cat(device.type) : Cat(device.type, ":", device.index);
}

std::optional<Device> ParseDevice(std::string_view text) {
  const std::string lower = absl::AsciiStrToLower(std::string(text));
  const size_t colon = lower.find(':');
  const auto* name = std::ranges::find(kDeviceTypeNames, lower.substr(0, colon));
  if (name == std::end(kDeviceTypeNames)) return std::nullopt;
  Device device{static_cast<DeviceType>(name - kDeviceTypeNames)};
  if (colon != std::string::npos && !absl::SimpleAtoi(lower.substr(colon + 1), &device.index)) {
    return std::nullopt;
  }
  if (device.index < 0 || (device.is_cpu() && device.index != 0)) return std::nullopt;
  return device;
}

}  // namespace doppio
