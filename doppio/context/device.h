// Where a tensor lives and an operator runs.

#ifndef DOPPIO_CONTEXT_DEVICE_H_
#define DOPPIO_CONTEXT_DEVICE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace doppio {

enum class DeviceType : uint8_t {
  kCpu,
  kCuda,
  kCustom,  // For a back end from outside the tree.
};
inline constexpr int kDeviceTypeCount = 3;

struct Device {
  DeviceType type = DeviceType::kCpu;
  int index = 0;

  constexpr bool is_cpu() const { return type == DeviceType::kCpu; }
  friend constexpr bool operator==(Device, Device) = default;
};

std::string_view ToString(DeviceType type);  // "cpu"
std::string ToString(Device device);         // "cpu" or "cuda:1"

// Reads "cpu", "cuda" or "cuda:1", in any letter case.
std::optional<Device> ParseDevice(std::string_view text);

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_DEVICE_H_
