#include "doppio/kernels/matmul.h"

#include <algorithm>
#include <limits>

#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/kernels/cpu/conv/panels.h"
#include "doppio/kernels/cpu/conv/tile.h"
#include "doppio/kernels/cpu/register.h"

namespace doppio::kernels {
namespace {

// Each task packs one panel of B, and multiplies a stretch of A's rows by it while it is in cache.
class BatchedProduct {
 public:
  BatchedProduct(Context& context, const MatMulShape& shape, const Matrices& a, const Matrices& b)
      : tiles_(tile_routines(context)),
        shape_(shape),
        a_(a),
        b_(b),
        panels_(shape.columns, tiles_.lanes, tiles_.panel_vectors) {
    const int64_t threads = context.threads().size();
    const int64_t whole_panels = shape.batch * panels_.count();
    if (whole_panels < 4 * threads && whole_panels % threads != 0) {
      row_parts_ = std::min(threads, DivideRoundingUp(shape.rows, kBlockRows));
    }
  }

  int64_t tasks() const { return shape_.batch * panels_.count() * row_parts_; }
  int64_t task_products() const {
    return SaturatingMultiply(shape_.rows / row_parts_ * shape_.depth, panels_.widest());
  }
  int64_t task_floats() const {
    const int64_t copied_rows = a_.column_stride == 1 ? 0 : std::min(kBlockRows, shape_.rows);
    return RoundUp(shape_.depth * (panels_.widest() + copied_rows), 16);
  }

  void Run(int64_t task, float* scratch, float* c) const {
    const int64_t part = task % row_parts_;
    const int64_t matrix = task / row_parts_ / panels_.count();
    const Panels::Panel panel = panels_[task / row_parts_ % panels_.count()];
    PackPanel(tiles_,
              {SplitAxis::Plain(shape_.depth, b_.row_stride),
               SplitAxis::Plain(shape_.columns, b_.column_stride)},
              panel, b_.data + matrix * b_.batch_stride, scratch);

    const Segment whole_row = {0, shape_.depth};
    const Stretch own = EvenPart(shape_.rows, row_parts_, part);
    for (int64_t top = own.first; top < own.end(); top += kBlockRows) {
      const int rows = static_cast<int>(std::min(kBlockRows, own.end() - top));
      const float* a = a_.data + matrix * a_.batch_stride + top * a_.row_stride;
      int64_t row_stride = a_.row_stride;
      if (a_.column_stride != 1) {  // The tiles need contiguous rows.
        float* copy = scratch + shape_.depth * panels_.widest();
        CopyRows(a, rows, copy);
        a = copy;
        row_stride = shape_.depth;
      }
      int64_t row_offsets[kBlockRows];
      for (int row = 0; row < rows; ++row) row_offsets[row] = row * row_stride;
      tiles_.multiply({.a = a,
                       .row_offsets = row_offsets,
                       .rows = rows,
                       .segments = {&whole_row, 1},
                       .b = scratch,
                       .width = panel.width,
                       .next_b = scratch,
                       .c = c + (matrix * shape_.rows + top) * shape_.columns + panel.begin,
                       .c_stride = shape_.columns,
                       .columns = panel.columns});
    }
  }

 private:
  static constexpr int64_t kBlockRows = 48;

  void CopyRows(const float* a, int rows, float* copy) const {
    const MatrixLayout layout = {SplitAxis::Plain(rows, a_.row_stride),
                                 SplitAxis::Plain(shape_.depth, a_.column_stride)};
    const auto depth = static_cast<int>(shape_.depth);
    PackPanel(tiles_, layout, {0, depth, depth}, a, copy);
  }

  const TileRoutines& tiles_;
  MatMulShape shape_;
  Matrices a_;
  Matrices b_;
  Panels panels_;
  int64_t row_parts_ = 1;
};

KernelStatus MatMul(Context& context, const MatMulShape& shape, const Matrices& a,
                    const Matrices& b, float* c) {
  const int64_t outputs = shape.batch * shape.rows * shape.columns;
  if (outputs == 0 || shape.depth == 0) {
    std::fill_n(c, outputs, 0.0F);
    return KernelStatus::kOk;
  }
  if (shape.depth > std::numeric_limits<int>::max()) return KernelStatus::kOutOfMemory;
  const BatchedProduct product(context, shape, a, b);
  ThreadPool& threads = context.threads();
  const auto scratch = CpuContext::Of(context).ScratchForEachThread(product.task_floats());
  if (scratch.first == nullptr) return KernelStatus::kOutOfMemory;

  const int64_t tasks = product.tasks();
  const int64_t work = SaturatingMultiply(tasks, product.task_products());
  const int64_t parts = std::clamp<int64_t>(work / (4 * ThreadPool::kSmallestSharedWork), 1,
                                            std::min<int64_t>(tasks, int64_t{8} * threads.size()));
  threads.Run(parts, [&](int64_t part, int thread) {
    const Stretch own = EvenPart(tasks, parts, part);
    for (int64_t task = own.first; task < own.end(); ++task) {
      product.Run(task, scratch.For(thread), c);
      if (threads.ShouldStop()) return;
    }
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterMatMulKernels(KernelTable& table, InstructionSet /*set*/) {
  table.Add(matmul, &MatMul);
}

}  // namespace doppio::kernels
