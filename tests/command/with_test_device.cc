// Linked with the command's own objects, this gives it `--device custom`: the test device.

#include "tests/support/test_device.h"

namespace {

[[maybe_unused]] const doppio::Device kRegistered = doppio::TestDevice();

}  // namespace
