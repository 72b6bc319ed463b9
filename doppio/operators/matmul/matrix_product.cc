#include <algorithm>

#include "doppio/kernels/matmul.h"
#include "doppio/operators/convolution/planned_conv.h"
#include "doppio/operators/matmul/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

// An input seen as a stack of matrices, after any transposition.
struct MatrixStack {
  static MatrixStack Of(Shape batch, int64_t rows, int64_t columns, bool transposed) {
    if (transposed) std::swap(rows, columns);
    return {std::move(batch), rows, columns, transposed};
  }

  kernels::Matrices From(const float* data, int64_t first, bool repeated) const {
    auto matrices =
        kernels::Matrices::Dense(data + first * rows * columns, rows, columns, transposed);
    if (repeated) matrices.batch_stride = 0;
    return matrices;
  }

  Shape batch;
  int64_t rows = 0;
  int64_t columns = 0;
  bool transposed = false;
};

// Multiplies two stacks whose batch axes broadcast.
class MatrixProduct : public Operator {
 public:
  explicit MatrixProduct(Arguments& args)
      : transpose_a_(args.Bool("trans_a", false)), transpose_b_(args.Bool("trans_b", false)) {}

  // One constant matrix on the right is a fully connected layer, which packs it only once.
  absl::Status Prepare(Context& context, Weights weights) override {
    is_layer_ = weights[1] != nullptr && b_.batch.count() == 1 && !a_.transposed;
    if (!is_layer_) return plain_b_.Prepare(context, weights[1], nullptr);
    return layer_.Prepare(
        context, PlannedConv::Product(batch_.count() * a_.rows, b_.rows, b_.columns, b_.transposed),
        weights[1]);
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    const auto* a = in[0].data<float>();
    auto* c = out[0].data<float>();
    if (out[0].count() == 0) return absl::OkStatus();
    if (is_layer_) return layer_.Run(context, a, in[1], {}, c);

    DOPPIO_ASSIGN_OR_RETURN(const void* b, plain_b_.Get(context, in[1]));
    const kernels::MatMulShape shape = {batch_.CountFrom(regular_from_), a_.rows, a_.columns,
                                        b_.columns};
    for (int64_t first = 0; first < batch_.count(); first += shape.batch) {
      const auto operand = [&](const MatrixStack& stack, const void* data) {
        return stack.From(static_cast<const float*>(data), IndexIn(stack.batch, first),
                          stack.batch.CountFrom(regular_from_) == 1);
      };
      DOPPIO_RETURN_IF_ERROR(AsStatus(kernels::matmul(
          context, shape, operand(a_, a), operand(b_, b), c + first * shape.rows * shape.columns)));
    }
    return absl::OkStatus();
  }

 protected:
  bool transpose_a() const { return transpose_a_; }
  bool transpose_b() const { return transpose_b_; }

  // Returns the result's batch axes.
  absl::StatusOr<Shape> Plan(MatrixStack a, MatrixStack b) {
    DOPPIO_REQUIRE(a.columns == b.rows, "cannot multiply ", a.rows, " x ", a.columns, " by ",
                   b.rows, " x ", b.columns);
    const int rank = std::max(a.batch.rank(), b.batch.rank());
    while (a.batch.rank() < rank) a.batch.Insert(0, 1);
    while (b.batch.rank() < rank) b.batch.Insert(0, 1);
    batch_ = a.batch;
    for (int axis = 0; axis < rank; ++axis) {
      if (batch_[axis] == 1) batch_[axis] = b.batch[axis];
      DOPPIO_REQUIRE(b.batch[axis] == 1 || b.batch[axis] == batch_[axis], "the batch axes ",
                     a.batch, " and ", b.batch, " do not broadcast");
    }
    const auto regular = [&](const Shape& sizes) {
      const int64_t count = sizes.CountFrom(regular_from_);
      return count == 1 || count == batch_.CountFrom(regular_from_);
    };
    for (regular_from_ = 0; !regular(a.batch) || !regular(b.batch);) ++regular_from_;
    a_ = std::move(a);
    b_ = std::move(b);
    return batch_;
  }

 private:
  // Which matrix of a stack with batch axes `sizes` goes into the result's matrix `index`.
  int64_t IndexIn(const Shape& sizes, int64_t index) const {
    int64_t result = 0;
    for (int axis = 0; axis < regular_from_; ++axis) {
      if (sizes[axis] == 1) continue;
      result += index / batch_.CountFrom(axis + 1) % sizes[axis] * sizes.CountFrom(axis + 1);
    }
    return result;
  }

  bool transpose_a_;
  bool transpose_b_;
  MatrixStack a_;
  MatrixStack b_;
  Shape batch_;
  int regular_from_ = 0;  // From this batch axis on, each stack has all its matrices or just one.
  bool is_layer_ = false;
  PlannedConv layer_;
  PackedInput plain_b_;
};

class MatMul final : public MatrixProduct {
 public:
  explicit MatMul(Arguments& args)
      : MatrixProduct(args), axis_a_(args.Int("axis_a", 1)), axis_b_(args.Int("axis_b", 1)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_ASSIGN_OR_RETURN(const MatrixStack a, Split(in[0].shape(), axis_a_, transpose_a()));
    DOPPIO_ASSIGN_OR_RETURN(const MatrixStack b, Split(in[1].shape(), axis_b_, transpose_b()));
    out[0] = {{a.rows, b.columns}, DType::kFloat};
    return Plan(a, b).status();
  }

 private:
  static absl::StatusOr<MatrixStack> Split(const Shape& shape, int64_t given_axis,
                                           bool transposed) {
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(given_axis));
    return MatrixStack::Of({}, shape.Count(0, axis), shape.CountFrom(axis), transposed);
  }

  int64_t axis_a_;
  int64_t axis_b_;
};

class BatchMatMul final : public MatrixProduct {
 public:
  explicit BatchMatMul(Arguments& args)
      : MatrixProduct(args), broadcast_(args.Bool("broadcast", false)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& left = in[0].shape();
    const Shape& right = in[1].shape();
    DOPPIO_REQUIRE(left.rank() > 0 && right.rank() > 0, "a scalar is no matrix");
    // A vector is a row on the left and a column on the right, and its axis is dropped again.
    const MatrixStack a =
        left.rank() == 1 ? MatrixStack{{}, 1, left[0]} : Stack(left, transpose_a());
    const MatrixStack b =
        right.rank() == 1 ? MatrixStack{{}, right[0], 1} : Stack(right, transpose_b());
    DOPPIO_REQUIRE(broadcast_ || a.batch == b.batch || left.rank() == 1 || right.rank() == 1,
                   "the batch axes ", a.batch, " and ", b.batch,
                   " differ, and `broadcast` is not set");
    DOPPIO_ASSIGN_OR_RETURN(Shape shape, Plan(a, b));
    if (left.rank() > 1) shape.Append(a.rows);
    if (right.rank() > 1 || left.rank() == 1) shape.Append(b.columns);
    out[0] = {shape, DType::kFloat};
    return absl::OkStatus();
  }

 private:
  static MatrixStack Stack(const Shape& shape, bool transposed) {
    const int rows_axis = shape.rank() - 2;
    return MatrixStack::Of(shape.Slice(0, rows_axis), shape[rows_axis], shape.back(), transposed);
  }

  bool broadcast_;
};

void DescribeProduct(Schema& schema) {
  schema.Input("A", DType::kFloat)
      .Input("B", DType::kFloat, kPacked)
      .Output("Y")
      .Calls(kernels::matmul)
      .Calls(kernels::plan_conv);
}

}  // namespace

void RegisterMatrixProducts(OperatorRegistry& registry) {
  DescribeProduct(registry.Add<MatMul>("MatMul", "A times B, as matrices split at their axes."));
  DescribeProduct(registry.Add<BatchMatMul>(
      "BatchMatMul", "A times B for each matrix in their last two axes, as NumPy's matmul."));
}

}  // namespace doppio
