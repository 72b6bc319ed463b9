#include "doppio/operators/elementwise/broadcast.h"

#include <algorithm>
#include <string>

namespace doppio {
namespace {

// The size of the axis that is `back` places before the last, or 1 if there is none.
int64_t SizeFromEnd(const Shape& shape, int back) {
  return back < shape.rank() ? shape[shape.rank() - 1 - back] : 1;
}

}  // namespace

absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  for (int back = 0; back < result.rank(); ++back) {
    const int64_t a_size = SizeFromEnd(a, back);
    const int64_t b_size = SizeFromEnd(b, back);
    DOPPIO_REQUIRE(a_size == b_size || a_size == 1 || b_size == 1, "shapes ", a, " and ", b,
                   " do not broadcast: size ", a_size, " meets size ", b_size);
    result[result.rank() - 1 - back] = a_size == 1 ? b_size : a_size;
  }
  DOPPIO_RETURN_IF_ERROR(result.Validate());
  return result;
}

kernels::BroadcastLoops PlanBroadcast(const Shape& a, const Shape& b) {
  kernels::BroadcastLoops plan;
  if (a.count() == 0 || b.count() == 0) return plan;
  plan.loops[0].size = 1;
  int depth = 0;
  int64_t a_count = 1;
  int64_t b_count = 1;
  for (int back = 0; back < std::max(a.rank(), b.rank()); ++back) {
    const int64_t a_size = SizeFromEnd(a, back);
    const int64_t b_size = SizeFromEnd(b, back);
    const kernels::BroadcastLoops::Loop loop{std::max(a_size, b_size), a_size > 1 ? a_count : 0,
                                             b_size > 1 ? b_count : 0};
    if (loop.size == 1) continue;
    a_count *= a_size;
    b_count *= b_size;
    // Neighboring axes merge if the same operands repeat along both.
    if (depth > 0 && (plan.loops[depth - 1].a_stride == 0) == (loop.a_stride == 0) &&
        (plan.loops[depth - 1].b_stride == 0) == (loop.b_stride == 0)) {
      plan.loops[depth - 1].size *= loop.size;
    } else {
      plan.loops[depth++] = loop;
    }
  }
  std::reverse(plan.loops, plan.loops + depth);
  plan.depth = std::max(depth, 1);
  return plan;
}

BroadcastRule::BroadcastRule(Arguments& args)
    : legacy_(args.Bool("broadcast", false)), axis_(args.Int("axis", -1)) {
  const std::string letter = args.String("axis_str", "");
  const std::string order = args.String("order", "NCHW");
  if (!legacy_ || letter.empty()) return;
  args.Require(axis_ == -1, "it has both `axis` and `axis_str`");
  args.Require(letter.size() == 1 && order.find(letter) != std::string::npos,
               "`axis_str` must be a letter of ", Quote(order), ", not ", Quote(letter));
  axis_ = static_cast<int64_t>(order.find(letter));
}

absl::StatusOr<Shape> BroadcastRule::Align(const Shape& a, const Shape& b) const {
  if (!legacy_) return b;
  if (b.count() == 1) return Shape();
  const int spare = a.rank() - b.rank();
  DOPPIO_REQUIRE(spare >= 0, "with `broadcast`, B ", b, " cannot have more axes than A ", a);
  DOPPIO_REQUIRE(axis_ >= -1 && axis_ <= spare, "`axis` is ", axis_, ", but B ", b,
                 " fits within A ", a, " only from axes 0 to ", spare);
  const int axis = axis_ == -1 ? spare : static_cast<int>(axis_);

  // Only B's outer axes may have size 1 where A's do not.
  int first = 0;
  int last = b.rank();
  while (b[first] == 1) ++first;
  while (b[last - 1] == 1) --last;
  DOPPIO_REQUIRE(b.Slice(first, last) == a.Slice(axis + first, axis + last), "B ", b,
                 " does not match A ", a, " from axis ", axis);
  Shape aligned = b;
  while (aligned.rank() < a.rank() - axis) aligned.Append(1);
  return aligned;
}

}  // namespace doppio
