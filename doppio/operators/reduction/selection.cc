// Finding the largest or smallest elements along an axis.

#include <algorithm>
#include <cmath>

#include "doppio/kernels/reduce.h"
#include "doppio/operators/normalization/channels.h"
#include "doppio/operators/reduction/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class ArgReduce final : public Operator {
 public:
  ArgReduce(Arguments& args, kernels::Reducer reducer)
      : axis_(args.Int("axis", -1)), keep_axis_(args.Bool("keepdims", true)), reducer_(reducer) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    Shape shape = in[0].shape();
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
    view_ = ViewAlong(shape, axis);
    shape[axis] = 1;
    out[0] = {keep_axis_ ? shape : shape.Erase(axis), DType::kInt64};
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return AsStatus(kernels::arg_reduce(context, reducer_, in[0].dtype(), view_, in[0].raw_data(),
                                        out[0].data<int64_t>(), nullptr));
  }

 private:
  int64_t axis_;
  bool keep_axis_;
  kernels::Reducer reducer_;
  kernels::AxisView view_;
};

struct Candidate {
  // Better ones come first: larger values, then lower indices. NaN comes last.
  friend bool operator<(const Candidate& a, const Candidate& b) {
    if (a.value > b.value) return true;
    if (a.value < b.value) return false;
    if (std::isnan(a.value) != std::isnan(b.value)) return std::isnan(b.value);
    return a.index < b.index;
  }

  float value;
  int64_t index;
};

// How many candidates `SelectLargest` needs room for.
int64_t CandidateRoom(int64_t count, int64_t k) { return std::min(count, 2 * k + 8); }

// As `SelectLargest`, keeping the candidates in order all along, which is quicker for a few.
void SelectFew(const float* x, int64_t count, int64_t stride, int64_t k, Candidate* best) {
  int64_t held = 0;
  float bar = NAN;
  for (int64_t i = 0; i < count; ++i) {
    const Candidate next = {x[i * stride], i};
    if (next.value <= bar) continue;
    int64_t slot = held;
    for (; slot > 0 && next < best[slot - 1]; --slot) best[slot] = best[slot - 1];
    best[slot] = next;
    held = std::min(held + 1, k);
    if (held == k) bar = best[k - 1].value;
  }
}

// Leaves the `k` best of `count` elements, in order, at the start of `best`. Whenever that is full
// the worse candidates go, and most later elements then fail one comparison with the k-th best.
void SelectLargest(const float* x, int64_t count, int64_t stride, int64_t k, Candidate* best) {
  constexpr int64_t kFew = 32;
  if (k <= kFew) return SelectFew(x, count, stride, k, best);
  const int64_t room = CandidateRoom(count, k);
  int64_t held = 0;
  float bar = NAN;  // Nothing fails against it.
  for (int64_t i = 0; i < count; ++i) {
    if (x[i * stride] <= bar) continue;
    if (held == room) {
      std::nth_element(best, best + k - 1, best + held);
      bar = best[k - 1].value;
      held = k;
    }
    best[held++] = {x[i * stride], i};
  }
  std::nth_element(best, best + k - 1, best + held);
  std::sort(best, best + k - 1);
}

class TopK final : public Operator {
 public:
  explicit TopK(Arguments& args) : given_k_(args.Int("k", -1)), axis_(args.Int("axis", -1)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    k_ = given_k_;
    if (k_ == -1 && in.has(1)) {
      DOPPIO_REQUIRE(in[1].count() == 1, "the input k must have one element");
      k_ = *in.value(1).data<int64_t>();
    }
    DOPPIO_REQUIRE(k_ >= 1, "k is ", k_, ", but must be given, and at least 1");
    Shape shape = in[0].shape();
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
    view_ = ViewAlong(shape, axis);
    shape[axis] = k_;
    out[0] = {shape, DType::kFloat};
    out[1] = {shape, DType::kInt64};
    if (out.has(2)) out[2] = {{shape.count()}, DType::kInt64};
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (view_.lines() == 0) return absl::OkStatus();
    const int64_t room = CandidateRoom(view_.size, k_) + 1;
    const int64_t parts =
        std::clamp<int64_t>(view_.count() / (ThreadPool::kSmallestSharedWork / 4), 1,
                            std::min<int64_t>(view_.lines(), context.threads().size()));
    auto* candidates = context.Scratch<Candidate>(room * parts);
    if (candidates == nullptr) return KernelError(KernelStatus::kOutOfMemory);
    context.threads().Run(parts, [&](int64_t part, int /*thread*/) {
      const int64_t end = view_.lines() * (part + 1) / parts;
      for (int64_t line = view_.lines() * part / parts; line < end; ++line) {
        SelectInLine(line, in[0].data<float>(), out, candidates + part * room);
      }
    });
    return absl::OkStatus();
  }

 private:
  // Places past the end of a short line get the value 0 and the index -1.
  void SelectInLine(int64_t line, const float* x, Outputs out, Candidate* best) const {
    const int64_t found = std::min(k_, view_.size);
    const int64_t start = view_.LineStart(line);
    if (found > 0) SelectLargest(x + start, view_.size, view_.inner, found, best);
    auto* values = out[0].data<float>();
    auto* indices = out[1].data<int64_t>();
    auto* flat_indices = out.data_or_null<int64_t>(2);
    int64_t at = kernels::AxisView{view_.outer, k_, view_.inner}.LineStart(line);
    for (int64_t rank = 0; rank < k_; ++rank, at += view_.inner) {
      const Candidate chosen = rank < found ? best[rank] : Candidate{0, -1};
      values[at] = chosen.value;
      indices[at] = chosen.index;
      if (flat_indices != nullptr) {
        flat_indices[at] = rank < found ? start + chosen.index * view_.inner : -1;
      }
    }
  }

  int64_t given_k_;
  int64_t axis_;
  int64_t k_ = 0;
  kernels::AxisView view_;
};

class FlexibleTopK final : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].rank() >= 1, "X must not be a scalar");
    view_ = ViewAlong(in[0].shape(), in[0].rank() - 1);
    DOPPIO_REQUIRE(in[1].count() == view_.outer, "K has ", in[1].count(), " elements, but X has ",
                   view_.outer, " rows");
    int64_t total = 0;
    for (const int64_t k : in.value(1).values<int64_t>()) {
      DOPPIO_REQUIRE(k >= 1 && k <= view_.size, "K holds ", k, ", but the rows of X allow 1 to ",
                     view_.size);
      total += k;
    }
    out[0] = {{total}, DType::kFloat};
    out[1] = {{total}, DType::kInt64};
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (view_.outer == 0) return absl::OkStatus();
    auto* best = context.Scratch<Candidate>(view_.size);
    if (best == nullptr) return KernelError(KernelStatus::kOutOfMemory);
    const auto* row = in[0].data<float>();
    auto* values = out[0].data<float>();
    auto* indices = out[1].data<int64_t>();
    for (const int64_t k : in[1].values<int64_t>()) {
      SelectLargest(row, view_.size, 1, k, best);
      for (int64_t rank = 0; rank < k; ++rank) {
        *values++ = best[rank].value;
        *indices++ = best[rank].index;
      }
      row += view_.size;
    }
    return absl::OkStatus();
  }

 private:
  kernels::AxisView view_;
};

}  // namespace

void RegisterSelection(OperatorRegistry& registry) {
  const auto add_arg = [&](const char* name, kernels::Reducer reducer, const char* doc) {
    registry.Add<ArgReduce>(name, doc, reducer)
        .Input("X", kNumberTypes)
        .Output("indices")
        .Calls(kernels::arg_reduce);
  };
  add_arg("ArgMax", kernels::Reducer::kMax, "The index of the first maximum along `axis`.");
  add_arg("ArgMin", kernels::Reducer::kMin, "The index of the first minimum along `axis`.");
  registry.Add<TopK>("TopK", "The `k` largest elements along `axis`, the earlier of equals first.")
      .Input("X", DType::kFloat)
      .Input("k", DType::kInt64, kOptional | kSetsShape)
      .Output("values")
      .Output("indices")
      .Output("flattened_indices", kOptional);
  registry
      .Add<FlexibleTopK>("FlexibleTopK", "The K[i] largest elements of each row i, in one list.")
      .Input("X", DType::kFloat)
      .Input("K", DType::kInt64, kSetsShape)
      .Output("values")
      .Output("indices");
}

}  // namespace doppio
