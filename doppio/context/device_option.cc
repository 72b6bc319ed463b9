#include "doppio/context/device_option.h"

#include "doppio/proto/tensor.pb.h"

namespace doppio {

Device FromProto(const proto::DeviceOption& option) {
  const auto gpu = [&](int old_spelling) {
    return Device{DeviceType::kCuda, option.has_device_id() ? option.device_id() : old_spelling};
  };
  if (option.device_type() == proto::DeviceOption::CUDA) return gpu(option.cuda_gpu_id());
  if (option.device_type() == proto::DeviceOption::HIP) return gpu(option.hip_gpu_id());
  return {};
}

proto::DeviceOption ToProto(Device device) {
  proto::DeviceOption option;
  if (device.type == DeviceType::kCuda) {
    option.set_device_type(proto::DeviceOption::CUDA);
    option.set_device_id(device.index);
  }
  return option;
}

}  // namespace doppio
