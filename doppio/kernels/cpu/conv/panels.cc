#include "doppio/kernels/cpu/conv/panels.h"

#include <atomic>

#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/kernels/cpu/cache_lines.h"
#include "doppio/kernels/cpu/conv/pairing.h"

namespace doppio::kernels {
namespace {

// Counts through an axis without dividing.
class AxisCursor {
 public:
  AxisCursor(const SplitAxis& axis, int64_t index)
      : axis_(axis), inner_index_(index % axis.inner), offset_(axis.OffsetOf(index)) {}

  int64_t Next() {
    const int64_t current = offset_;
    offset_ += axis_.inner_stride;
    if (++inner_index_ == axis_.inner) {
      inner_index_ = 0;
      offset_ += axis_.outer_stride - axis_.inner * axis_.inner_stride;
    }
    return current;
  }

 private:
  SplitAxis axis_;
  int64_t inner_index_;
  int64_t offset_;
};

// Calls `move(offset in the matrix, offset in the panel)` for each element, a few rows at a time so
// that both sides stay in cache whichever way the matrix lies.
template <typename Move>
void ForEachElement(const MatrixLayout& layout, Panels::Panel panel, const Move& move) {
  constexpr int kBlock = 16;
  AxisCursor rows(layout.rows, 0);
  for (int64_t top = 0; top < layout.rows.size; top += kBlock) {
    const int height = static_cast<int>(std::min<int64_t>(kBlock, layout.rows.size - top));
    int64_t row_offsets[kBlock];
    for (int row = 0; row < height; ++row) row_offsets[row] = rows.Next();
    AxisCursor columns(layout.columns, panel.begin);
    for (int column = 0; column < panel.columns; ++column) {
      const int64_t offset = columns.Next();
#pragma GCC unroll 4
      for (int row = 0; row < height; ++row) {
        move(offset + row_offsets[row], (top + row) * panel.width + column);
      }
    }
  }
}

}  // namespace

MatrixLayout FilterMatrix(const ConvShape& shape) {
  const FilterStrides strides = FilterStrides::Of(shape);
  const int64_t inputs = shape.group_inputs();
  return {.rows = {shape.window.taps() * inputs, inputs, strides.input, strides.tap},
          .columns = SplitAxis::Plain(shape.group_outputs(), strides.output)};
}

void PackPanel(const TileRoutines& routines, const MatrixLayout& layout, Panels::Panel panel,
               const float* matrix, float* packed) {
  const auto& [rows, columns] = layout;
  const int64_t pitch = columns.inner_stride;
  const float* corner = matrix + columns.OffsetOf(panel.begin);
  if (panel.columns < panel.width) std::fill_n(packed, rows.size * panel.width, 0.0F);
  if (columns.is_plain() && pitch == 1) {
    AxisCursor cursor(rows, 0);
    for (int64_t row = 0; row < rows.size; ++row) {
      std::copy_n(corner + cursor.Next(), panel.columns, packed + row * panel.width);
    }
  } else if (columns.is_plain() && rows.inner_stride == 1 &&
             (rows.is_plain() || rows.outer_stride == rows.inner)) {
    constexpr int64_t kBlock = 64;
    for (int64_t top = 0; top < rows.size; top += kBlock) {
      for (int64_t left = 0; left < panel.columns; left += kBlock) {
        routines.transpose(std::min(kBlock, panel.columns - left),
                           std::min(kBlock, rows.size - top), corner + left * pitch + top, pitch,
                           packed + top * panel.width + left, panel.width);
      }
    }
  } else if (columns.is_plain() && rows.outer_stride == 1) {  // The taps come last.
    for (int64_t input = 0; input < rows.inner; ++input) {
      routines.transpose(panel.columns, rows.size / rows.inner, corner + input * rows.inner_stride,
                         pitch, packed + input * panel.width, rows.inner * panel.width);
    }
  } else {
    ForEachElement(layout, panel, [&](int64_t from, int64_t to) { packed[to] = matrix[from]; });
  }
}

Packing::Key PanelPacking::key() const {
  // The sizes and the inner strides of a dense tensor settle its outer strides.
  return {for_pairing_ ? "panels for pairing" : "panels",
          {groups_, depth(), layout_.rows.inner, layout_.rows.inner_stride, layout_.columns.inner,
           layout_.columns.inner_stride, panels_.count(), panels_.padded_columns()}};
}

int64_t PanelPacking::NotesOffset(int64_t group) const {
  return floats() + kLineFloats + group * PairingNotes::Floats(depth(), panels_);
}

int64_t PanelPacking::bytes() const {
  return (for_pairing_ ? NotesOffset(groups_) : floats() + 1) * int64_t{sizeof(float)};
}

PairingNotes PanelPacking::NotesOn(const void* packed, int64_t group) const {
  if (!for_pairing_) return {};
  return {static_cast<const float*>(packed) + NotesOffset(group), panels_};
}

// A panel then lies where its columns were.
bool PanelPacking::packs_in_place() const {
  return panels_.columns() == panels_.padded_columns() && layout_.columns.is_plain() &&
         layout_.columns.inner_stride == depth() && groups_ * panels_.count() > 1;
}

KernelStatus PanelPacking::Pack(Context& context, const void* original, void* packed) const {
  const TileRoutines& routines = tile_routines(context);
  const int64_t panel_floats = depth() * panels_.widest();
  const int64_t tasks = groups_ * panels_.count();
  ThreadPool& threads = context.threads();
  const bool shared = floats() >= 2 * ThreadPool::kSmallestSharedWork;
  const int64_t parts = shared ? std::min<int64_t>(tasks, threads.size()) : 1;

  DataPtr drafts;
  if (original == packed) {
    drafts = CpuAllocator().Allocate(parts * panel_floats * sizeof(float), context.device());
    if (drafts.get() == nullptr) return KernelStatus::kOutOfMemory;
  }
  std::atomic<bool> finite = true;
  threads.Run(parts, [&](int64_t part, int /*thread*/) {
    const auto [first, count] = EvenPart(tasks, parts, part);
    for (int64_t index = first; index < first + count; ++index) {
      const int64_t group = index / panels_.count();
      const Panels::Panel panel = panels_[index % panels_.count()];
      float* place = static_cast<float*>(packed) + OffsetOf(group, panel);
      float* draft = drafts.get() ? static_cast<float*>(drafts.get()) + part * panel_floats : place;
      PackPanel(routines, layout_, panel,
                static_cast<const float*>(original) + group * depth() * panels_.columns(), draft);
      if (!routines.copy_finite(draft, depth() * panel.width, place)) finite = false;
    }
  });
  static_cast<float*>(packed)[floats()] = finite ? 1 : 0;
  for (int64_t group = 0; for_pairing_ && group < groups_; ++group) {
    auto* first = static_cast<float*>(packed);
    PairingNotes::Take(
        paired_routines(context), depth(), panels_,
        [&](Panels::Panel panel) { return first + OffsetOf(group, panel); },
        first + NotesOffset(group));
  }
  return KernelStatus::kOk;
}

void PanelPacking::Unpack(const void* packed, void* original) const {
  for (int64_t group = 0; group < groups_; ++group) {
    float* matrix = static_cast<float*>(original) + group * depth() * panels_.columns();
    for (int64_t index = 0; index < panels_.count(); ++index) {
      const float* panel = static_cast<const float*>(packed) + OffsetOf(group, panels_[index]);
      const float* factors = NotesOn(packed, group).column_factors(panels_[index]);
      const int width = panels_[index].width;
      ForEachElement(layout_, panels_[index], [&](int64_t to, int64_t from) {
        matrix[to] = factors != nullptr ? panel[from] * factors[from % width] : panel[from];
      });
    }
  }
}

}  // namespace doppio::kernels
