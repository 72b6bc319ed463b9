#include "doppio/kernels/cpu/conv/winograd_packing.h"

#include <algorithm>
#include <utility>

#include "doppio/kernels/filter_strides.h"

namespace doppio::kernels {

WinogradPacking::WinogradPacking(const TileRoutines& routines, const FoldedConv& conv,
                                 WinogradForm form, int64_t parts,
                                 const WinogradTransforms& transforms)
    : conv_(conv), form_(form), transforms_(transforms), part_starts_{0} {
  const int64_t vectors = DivideRoundingUp(conv.outputs(), routines.lanes);
  for (int64_t part = 0; part < parts; ++part) {
    const Stretch own = EvenPart(vectors, parts, part);
    const int64_t begin = own.first * routines.lanes;
    const Panels panels(std::min(own.count * routines.lanes, conv.outputs() - begin),
                        routines.lanes, routines.panel_vectors);
    for (int64_t index = 0; index < panels.count(); ++index) {
      Panels::Panel panel = panels[index];
      panel.begin += begin;
      if (layouts_.empty() || conv.output_phases() > 1) AddLayout(panel);
      panels_.push_back({panel, group_floats_, layouts_.back().points});
      group_floats_ += layouts_.back().rows * panel.width;
    }
    part_starts_.push_back(std::ssize(panels_));
  }
}

void WinogradPacking::AddLayout(Panels::Panel panel) {
  Layout& layout = layouts_.emplace_back();
  for (const PointKind row : kPointKinds) {
    for (const PointKind column : kPointKinds) {
      layout.segments[row][column] = UsedInputs(panel, row, column);
    }
  }
  for (int row = 0; row < form_.points(); ++row) {
    for (int column = 0; column < form_.points(); ++column) {
      layout.points.emplace_back(layout.segments[KindOf(row)][KindOf(column)]);
      for (const Segment& segment : layout.points.back()) layout.rows += segment.length;
    }
  }
}

Packing::Key WinogradPacking::key() const {
  const auto both = [](int64_t high, int64_t low) { return (high << 32) + low; };
  const auto phases = [&](const FoldedAxis& axis) {
    return both(axis.input_phases, axis.output_phases);
  };
  return {conv_.transposed ? "transposed winograd" : "winograd",
          {conv_.shape.groups, conv_.shape.group_inputs(), both(form_.outputs, form_.taps),
           static_cast<int64_t>(conv_.shape.filter_order), both(std::ssize(part_starts_), widest()),
           phases(conv_.down), phases(conv_.across),
           both(conv_.down.first_tap, conv_.across.first_tap)}};
}

bool WinogradPacking::IsUsed(Panels::Panel panel, PointKind row, PointKind column,
                             int64_t input_phase) const {
  const auto joins = [&](const FoldedAxis& axis, PointKind kind, int64_t from, int64_t to) {
    return kind == kInnerPoint ||
           axis.RealTap(kind == kFirstPoint ? 0 : form_.taps - 1, from, to) != FoldedAxis::kNoTap;
  };
  const int64_t row_phase = input_phase / conv_.across.input_phases;
  const int64_t column_phase = input_phase % conv_.across.input_phases;
  bool used = false;
  conv_.ForEachRun(panel.begin, panel.columns, [&](const FoldedConv::Run& run) {
    used |= joins(conv_.down, row, row_phase, run.row_phase) &&
            joins(conv_.across, column, column_phase, run.column_phase);
  });
  return used;
}

// Of each cache line of the inputs, as far as the last one that is used.
std::vector<Segment> WinogradPacking::UsedInputs(Panels::Panel panel, PointKind row,
                                                 PointKind column) const {
  const int64_t channels = conv_.shape.group_inputs();
  std::vector<Segment> segments;
  segments.reserve(DivideRoundingUp(conv_.inputs(), kLineFloats));
  for (int64_t phase = 0; phase < conv_.input_phases(); ++phase) {
    if (!IsUsed(panel, row, column, phase)) continue;
    const int64_t end = (phase + 1) * channels;
    for (int64_t line = (end - channels) / kLineFloats * kLineFloats; line < end;
         line += kLineFloats) {
      if (!segments.empty() && segments.back().offset == line) segments.pop_back();
      segments.push_back({line, std::min<int64_t>(end - line, kLineFloats)});
    }
  }
  return segments;
}

KernelStatus WinogradPacking::Pack(Context& context, const void* original, void* packed) const {
  const ConvShape& shape = conv_.shape;
  const int64_t group_floats = shape.group_outputs() * shape.group_inputs() * shape.window.taps();
  context.threads().Run(shape.groups * std::ssize(panels_), [&](int64_t index, int /*thread*/) {
    const int64_t group = index / std::ssize(panels_);
    const Panel& panel = panels_[index % panels_.size()];
    PackPanel(tile_routines(context), static_cast<const float*>(original) + group * group_floats,
              panel, static_cast<float*>(packed) + OffsetOf(group, panel));
  });
  return KernelStatus::kOk;
}

void WinogradPacking::PackPanel(const TileRoutines& routines, const float* filter,
                                const Panel& panel, float* packed) const {
  constexpr int kMostPoints = kMostWinogradPoints * kMostWinogradPoints;
  const FilterStrides strides = FilterStrides::Of(conv_.shape);
  const int64_t channels = conv_.shape.group_inputs();
  const int64_t real_taps = conv_.shape.window.taps();
  const bool is_as_given = conv_.input_phases() == 1 && conv_.output_phases() == 1 &&
                           !conv_.transposed && real_taps == int64_t{form_.taps} * form_.taps;

  // What is left of each point's matrix.
  std::span<const Segment> segments[kMostPoints];
  float* rows[kMostPoints];
  for (size_t point = 0; point < panel.points.size(); ++point) {
    segments[point] = panel.points[point];
    rows[point] = packed;
    for (const Segment& segment : segments[point]) packed += segment.length * panel.width;
  }

  float taps[kMostPoints * kWidestPanel];
  float left_out[kWidestPanel];
  for (int64_t input = 0; input < conv_.inputs(); ++input) {
    if (input % channels == 0) {  // What is not overwritten below stays 0.
      std::fill_n(taps, form_.taps * form_.taps * panel.width, 0.0F);
    }
    const float* source = filter + input % channels * strides.input;
    if (is_as_given && strides.tap == 1) {
      routines.transpose(panel.columns, real_taps, source + panel.begin * strides.output,
                         strides.output, taps, panel.width);
    } else {
      GatherTaps(source, input / channels, panel, taps);
    }
    float* to[kMostPoints];
    for (size_t point = 0; point < panel.points.size(); ++point) {
      std::span<const Segment>& rest = segments[point];
      to[point] = left_out;
      if (rest.empty() || input < rest.front().offset) continue;
      to[point] = std::exchange(rows[point], rows[point] + panel.width);
      if (input + 1 == rest.front().offset + rest.front().length) rest = rest.subspan(1);
    }
    transforms_.filter(taps, panel.width, to);
  }
}

void WinogradPacking::GatherTaps(const float* source, int64_t input_phase, Panels::Panel panel,
                                 float* taps) const {
  const FilterStrides strides = FilterStrides::Of(conv_.shape);
  const int64_t row_phase = input_phase / conv_.across.input_phases;
  const int64_t column_phase = input_phase % conv_.across.input_phases;
  conv_.ForEachRun(panel.begin, panel.columns, [&](const FoldedConv::Run& run) {
    for (int i = 0; i < form_.taps; ++i) {
      for (int j = 0; j < form_.taps; ++j) {
        const int64_t y = conv_.down.RealTap(i, row_phase, run.row_phase);
        const int64_t x = conv_.across.RealTap(j, column_phase, run.column_phase);
        if (y == FoldedAxis::kNoTap || x == FoldedAxis::kNoTap) continue;
        const float* from =
            source + (y * conv_.across.kernel + x) * strides.tap + run.channel * strides.output;
        float* to = taps + (i * form_.taps + j) * panel.width + run.offset;
        for (int k = 0; k < run.channels; ++k) to[k] = from[k * strides.output];
      }
    }
  });
}

}  // namespace doppio::kernels
