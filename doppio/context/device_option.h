// Devices as Caffe2's files spell them.

#ifndef DOPPIO_CONTEXT_DEVICE_OPTION_H_
#define DOPPIO_CONTEXT_DEVICE_OPTION_H_

#include "doppio/context/device.h"

namespace doppio {

namespace proto {
class DeviceOption;
}  // namespace proto

// A GPU of either make means CUDA. MKLDNN, IDEEP, OpenGL and the like mean the CPU.
Device FromProto(const proto::DeviceOption& option);

proto::DeviceOption ToProto(Device device);

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_DEVICE_OPTION_H_
