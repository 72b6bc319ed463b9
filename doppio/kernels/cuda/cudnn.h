// cuDNN's descriptors for a convolution and what follows it. Making them takes no GPU.

#ifndef DOPPIO_KERNELS_CUDA_CUDNN_H_
#define DOPPIO_KERNELS_CUDA_CUDNN_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "doppio/context/cuda/libraries.h"
#include "doppio/kernels/cuda/conv_graph.h"

namespace doppio::kernels::gpu {

// Descriptors refer to each other, so they are made together, and go in the reverse order.
class CudnnDescriptors {
 public:
  // Refers to its value, so it lasts only for the call that it is made for.
  struct Attribute {
    template <typename T>
    Attribute(cudnnBackendAttributeName_t which, cudnnBackendAttributeType_t kind, const T& value)
        : name(which), type(kind), count(1), values(&value) {}
    template <typename T>
    Attribute(cudnnBackendAttributeName_t which, cudnnBackendAttributeType_t kind,
              const std::vector<T>& list)
        : name(which), type(kind), count(std::ssize(list)), values(list.data()) {}

    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void* values;
  };

  CudnnDescriptors() = default;
  CudnnDescriptors(const CudnnDescriptors&) = delete;
  CudnnDescriptors& operator=(const CudnnDescriptors&) = delete;
  ~CudnnDescriptors();

  // Each gives null if cuDNN refuses, as it does when an attribute is a null descriptor.
  cudnnBackendDescriptor_t Blank(cudnnBackendDescriptorType_t type);
  cudnnBackendDescriptor_t Finalized(cudnnBackendDescriptorType_t type,
                                     std::initializer_list<Attribute> attributes);

 private:
  std::vector<cudnnBackendDescriptor_t> descriptors_;
};

// The graph's operations, in order, or none if cuDNN refuses one.
std::vector<cudnnBackendDescriptor_t> DescribeOperations(CudnnDescriptors& descriptors,
                                                         const ConvGeometry& geometry,
                                                         const GraphVariant& variant);

// Whether an engine with this note is exact enough, and gives the same bits each time.
bool IsAllowed(cudnnBackendNumericalNote_t note, Precision precision);

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_CUDNN_H_
