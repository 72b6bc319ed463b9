#include "doppio/kernels/cuda/cudnn.h"

#include <algorithm>
#include <array>
#include <utility>

namespace doppio::kernels::gpu {
namespace {

using Descriptor = cudnnBackendDescriptor_t;
constexpr cudnnBackendAttributeType_t kDescriptorType = CUDNN_TYPE_BACKEND_DESCRIPTOR;

// The tensors' unique IDs. Those that never reach memory count on from the last.
enum TensorId : int64_t { kInput = 1, kFilter, kOutput, kScale, kResidual, kShift, kFirstVirtual };

class OperationBuilder {
 public:
  OperationBuilder(CudnnDescriptors& descriptors, const ConvGeometry& geometry, int alignment)
      : descriptors_(descriptors), geometry_(geometry), alignment_(alignment) {}

  Descriptor Tensor(int64_t id, const GraphTensor& tensor) const {
    return descriptors_.Finalized(
        CUDNN_BACKEND_TENSOR_DESCRIPTOR,
        {{CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id},
         {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT},
         {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, tensor.sizes},
         {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, tensor.strides},
         {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, alignment_},
         {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, id >= kFirstVirtual}});
  }

  Descriptor Convolution(Descriptor result) const {
    const Descriptor window = descriptors_.Finalized(
        CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
        {{CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT},
         {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION},
         {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64,
          static_cast<int64_t>(geometry_.strides.size())},
         {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, geometry_.pads_before},
         {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, geometry_.pads_after},
         {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, geometry_.strides},
         {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, geometry_.dilations}});
    const Descriptor input = Tensor(kInput, geometry_.input);
    const Descriptor filter = Tensor(kFilter, geometry_.filter);
    if (geometry_.transposed) {
      return descriptors_.Finalized(
          CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
          {{CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, kDescriptorType, window},
           {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, kDescriptorType, input},
           {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, kDescriptorType, filter},
           {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, kDescriptorType, result},
           {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_TYPE_FLOAT, 1.0F},
           {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, CUDNN_TYPE_FLOAT, 0.0F}});
    }
    return descriptors_.Finalized(
        CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
        {{CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, kDescriptorType, window},
         {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, kDescriptorType, input},
         {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, kDescriptorType, filter},
         {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, kDescriptorType, result},
         {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F},
         {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F}});
  }

  Descriptor Binary(cudnnPointwiseMode_t mode, Descriptor x, Descriptor b, Descriptor y) const {
    return descriptors_.Finalized(
        CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
        {{CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, kDescriptorType, Pointwise(mode)},
         {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, kDescriptorType, x},
         {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, kDescriptorType, b},
         {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, kDescriptorType, y}});
  }

  Descriptor Relu(Descriptor x, Descriptor y) const {
    return descriptors_.Finalized(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
                                  {{CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, kDescriptorType,
                                    Pointwise(CUDNN_POINTWISE_RELU_FWD)},
                                   {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, kDescriptorType, x},
                                   {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, kDescriptorType, y}});
  }

 private:
  Descriptor Pointwise(cudnnPointwiseMode_t mode) const {
    return descriptors_.Finalized(
        CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
        {{CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode},
         {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT},
         {CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION, CUDNN_PROPAGATE_NAN}});
  }

  CudnnDescriptors& descriptors_;
  const ConvGeometry& geometry_;
  int64_t alignment_;
};

// Fills `values` and cuts it to the number that there are. Descriptors in it exist beforehand.
template <typename T>
bool Read(Descriptor from, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
          std::vector<T>& values) {
  int64_t count = 0;
  const cudnnStatus_t status =
      cudnnBackendGetAttribute(from, name, type, std::ssize(values), &count, values.data());
  values.resize(std::min(count, std::ssize(values)));
  return status == CUDNN_STATUS_SUCCESS;
}

// The configurations that cuDNN expects to be fastest come first.
std::vector<Descriptor> Candidates(CudnnDescriptors& descriptors, Descriptor graph,
                                   cudnnBackendHeurMode_t mode) {
  const Descriptor heuristic =
      descriptors.Finalized(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
                            {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, kDescriptorType, graph},
                             {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode}});
  int64_t count = 0;
  if (heuristic == nullptr ||
      cudnnBackendGetAttribute(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, kDescriptorType, 0, &count,
                               nullptr) != CUDNN_STATUS_SUCCESS) {
    return {};
  }
  std::vector<Descriptor> configurations(count);
  for (Descriptor& blank : configurations) {
    blank = descriptors.Blank(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    if (blank == nullptr) return {};
  }
  if (!Read(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, kDescriptorType, configurations)) return {};
  return configurations;
}

// An engine that is compiled at run time takes long to plan, and its code goes with its plan, which
// a recorded CUDA graph may outlive.
bool HasUsableEngine(CudnnDescriptors& descriptors, Descriptor configuration, Precision precision) {
  std::vector<Descriptor> engine = {descriptors.Blank(CUDNN_BACKEND_ENGINE_DESCRIPTOR)};
  std::vector<cudnnBackendNumericalNote_t> numerics(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  std::vector<cudnnBackendBehaviorNote_t> behaviors(CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  return engine[0] != nullptr &&
         Read(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, kDescriptorType, engine) &&
         !engine.empty() &&
         Read(engine[0], CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, numerics) &&
         Read(engine[0], CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, behaviors) &&
         std::ranges::all_of(numerics, [&](auto note) { return IsAllowed(note, precision); }) &&
         std::ranges::count(behaviors, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

class CudnnPlan final : public ConvGraphPlan {
 public:
  bool Build(cudnnHandle_t handle, const ConvGeometry& geometry, const GraphVariant& variant,
             Precision precision, int64_t workspace_bytes) {
    const std::vector<Descriptor> operations = DescribeOperations(descriptors_, geometry, variant);
    if (operations.empty()) return false;
    const Descriptor graph =
        descriptors_.Finalized(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                               {{CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle},
                                {CUDNN_ATTR_OPERATIONGRAPH_OPS, kDescriptorType, operations}});
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      // A slow engine for a whole epilogue is worse than a fast one and a further kernel.
      if (mode == CUDNN_HEUR_MODE_FALLBACK && operations.size() > 1) break;
      for (const Descriptor configuration : Candidates(descriptors_, graph, mode)) {
        if (HasUsableEngine(descriptors_, configuration, precision) &&
            Adopt(handle, configuration, workspace_bytes)) {
          return true;
        }
      }
    }
    return false;
  }

  KernelStatus Run(Context& context, const ConvOperands& operands,
                   Workspace workspace) const override {
    CudaContext& cuda = CudaContext::Of(context);
    cudnnHandle_t handle = nullptr;
    DOPPIO_KERNEL_TRY(cuda.Cudnn(handle));
    std::vector<int64_t> ids;
    std::vector<const void*> addresses;
    const auto bind = [&](TensorId id, const void* address) {
      if (address == nullptr) return;
      ids.push_back(id);
      addresses.push_back(address);
    };
    bind(kInput, operands.x);
    bind(kFilter, operands.filter);
    bind(kOutput, operands.y);
    bind(kScale, operands.epilogue.scale);
    bind(kResidual, operands.epilogue.residual);
    bind(kShift, operands.epilogue.shift);

    CudnnDescriptors descriptors;
    const Descriptor pack = descriptors.Finalized(
        CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
        {{CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids},
         {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses},
         {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace.data}});
    if (pack == nullptr) return KernelStatus::kUnsupported;
    return Check(cuda, cudnnBackendExecute(handle, plan_, pack), "cudnnBackendExecute");
  }

 private:
  bool Adopt(cudnnHandle_t handle, Descriptor configuration, int64_t workspace_bytes) {
    plan_ = descriptors_.Finalized(
        CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
        {{CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle},
         {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, kDescriptorType, configuration}});
    std::vector<int64_t> needed(1);
    return plan_ != nullptr &&
           Read(plan_, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, needed) &&
           !needed.empty() && needed[0] <= workspace_bytes;
  }

  CudnnDescriptors descriptors_;
  Descriptor plan_ = nullptr;
};

}  // namespace

CudnnDescriptors::~CudnnDescriptors() {
  for (; !descriptors_.empty(); descriptors_.pop_back()) {
    cudnnBackendDestroyDescriptor(descriptors_.back());
  }
}

Descriptor CudnnDescriptors::Blank(cudnnBackendDescriptorType_t type) {
  Descriptor descriptor = nullptr;
  if (cudnnBackendCreateDescriptor(type, &descriptor) != CUDNN_STATUS_SUCCESS) return nullptr;
  return descriptors_.emplace_back(descriptor);
}

Descriptor CudnnDescriptors::Finalized(cudnnBackendDescriptorType_t type,
                                       std::initializer_list<Attribute> attributes) {
  const Descriptor descriptor = Blank(type);
  if (descriptor == nullptr) return nullptr;
  for (const auto& [name, value_type, count, values] : attributes) {
    const bool is_missing =
        value_type == kDescriptorType && *static_cast<const Descriptor*>(values) == nullptr;
    if (is_missing || cudnnBackendSetAttribute(descriptor, name, value_type, count, values) !=
                          CUDNN_STATUS_SUCCESS) {
      return nullptr;
    }
  }
  return cudnnBackendFinalize(descriptor) == CUDNN_STATUS_SUCCESS ? descriptor : nullptr;
}

// The residual comes before the shift, as in the pattern for which cuDNN has compiled engines.
std::vector<Descriptor> DescribeOperations(CudnnDescriptors& descriptors,
                                           const ConvGeometry& geometry,
                                           const GraphVariant& variant) {
  const OperationBuilder builder(descriptors, geometry, variant.alignment);
  int64_t to_come = std::ranges::count(
      std::array{variant.scale, variant.residual, variant.shift, variant.relu}, true);
  const auto next_result = [&] {
    const int64_t id = to_come == 0 ? kOutput : kFirstVirtual + to_come;
    --to_come;
    return builder.Tensor(id, geometry.output);
  };

  Descriptor value = next_result();
  std::vector<Descriptor> operations = {builder.Convolution(value)};
  const auto apply = [&](cudnnPointwiseMode_t mode, TensorId id, const GraphTensor& operand) {
    const Descriptor x = std::exchange(value, next_result());
    operations.push_back(builder.Binary(mode, x, builder.Tensor(id, operand), value));
  };
  if (variant.scale) apply(CUDNN_POINTWISE_MUL, kScale, geometry.per_channel);
  if (variant.residual) apply(CUDNN_POINTWISE_ADD, kResidual, geometry.output);
  if (variant.shift) apply(CUDNN_POINTWISE_ADD, kShift, geometry.per_channel);
  if (variant.relu) operations.push_back(builder.Relu(value, next_result()));
  if (std::ranges::count(operations, nullptr) > 0) return {};
  return operations;
}

bool IsAllowed(cudnnBackendNumericalNote_t note, Precision precision) {
  switch (note) {
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:  // On floats, that means TF32 at best.
      return precision != Precision::kFp32;
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
      return precision == Precision::kFp16;
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
    case CUDNN_NUMERICAL_NOTE_FFT:
    case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13:
      return false;
    default:
      return true;
  }
}

KernelStatus PlanConvGraph(Context& context, const ConvGeometry& geometry,
                           const GraphVariant& variant, int64_t workspace_bytes,
                           std::unique_ptr<ConvGraphPlan>& plan) {
  CudaContext& cuda = CudaContext::Of(context);
  // Planning may load code and allocate.
  if (cuda.SpoilsRecording()) return KernelStatus::kDeviceFailure;
  cudnnHandle_t handle = nullptr;
  DOPPIO_KERNEL_TRY(cuda.Cudnn(handle));
  auto made = std::make_unique<CudnnPlan>();
  if (made->Build(handle, geometry, variant, context.precision(), workspace_bytes)) {
    plan = std::move(made);
  }
  return KernelStatus::kOk;
}

}  // namespace doppio::kernels::gpu
