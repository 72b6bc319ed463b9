// Winograd's convolution: transform tiles of the image, multiply them by the transformed filter
// point by point, and transform back.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>

#include "doppio/base/text.h"
#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/kernels/cpu/conv/algorithms.h"
#include "doppio/kernels/cpu/conv/direct_tiles.h"
#include "doppio/kernels/cpu/conv/winograd_packing.h"
#include "doppio/kernels/cpu/conv/winograd_product.h"
#include "doppio/kernels/cpu/conv/winograd_split.h"
#include "doppio/kernels/cpu/conv/winograd_tiling.h"

namespace doppio::kernels {
namespace {

class WinogradConv final : public ConvKernel {
 public:
  WinogradConv(Context& context, const FoldedConv& conv, WinogradForm form)
      : routines_(tile_routines(context)),
        product_(winograd_product(context)),
        transforms_(winograd_routines(context).transforms_for(form)),
        conv_(conv),
        form_(form),
        name_(Cat("Winograd F(", form.outputs, ",", form.taps, ")")),
        tiling_(conv, form),
        split_(WinogradSplit::Of(conv, form, routines_, context.threads().size())),
        packing_(
            std::make_shared<WinogradPacking>(routines_, conv, form, split_.parts, transforms_)) {
    const int64_t tiles = DivideRoundingUp(tiling_.count(), split_.blocks);
    line_stride_ = OddLines(tiles * kLineFloats);
    input_stride_ = OddLines(line_stride_ * DivideRoundingUp(conv.inputs(), kLineFloats));
    product_stride_ = OddLines(tiles * packing_->widest());
    if (conv.input_phases() > 1 && conv.shape.group_inputs() % routines_.lanes != 0) {
      gathered_stride_ = RoundUp(conv.inputs() + routines_.lanes, kLineFloats);
    }
  }

  std::shared_ptr<const Packing> packing() const override { return packing_; }
  bool reads_given_filter() const override { return true; }
  int64_t scratch_floats() const override { return 0; }

  KernelStatus Run(Context& context, const ConvOperands& operands) const override {
    context.NoteKernel(name_);
    const int64_t points = int64_t{form_.points()} * form_.points();
    const auto memory = CpuContext::Of(context).ScratchForEachThread(
        points * (product_stride_ + input_stride_ + gathered_stride_) +
        DirectTiles::ScratchFloats(conv_.shape));
    if (memory.first == nullptr) return KernelStatus::kOutOfMemory;
    context.threads().Run(tasks(), [&](int64_t index, int thread) {
      Scratch scratch = {.products = memory.For(thread)};
      scratch.inputs = {scratch.products + points * product_stride_, line_stride_, input_stride_};
      scratch.gathered = scratch.inputs.first + points * input_stride_;
      scratch.direct = scratch.gathered + points * gathered_stride_;
      RunTask(operands, index, scratch);
    });
    return KernelStatus::kOk;
  }

 private:
  using Panel = WinogradPacking::Panel;

  struct Scratch {
    float* products;
    TransformedTiles inputs;
    float* gathered;
    float* direct;
  };

  // Tiles that go through all three steps together, while they are in cache.
  struct Block {
    std::span<const TileCorner> corners() const { return {all_corners.data(), tiles}; }

    int64_t group;
    int64_t part;
    size_t tiles;
    std::array<TileCorner, kMostBlockTiles> all_corners;
    std::array<TileSlots, kMostBlockTiles> slots;
  };

  int64_t tasks() const { return conv_.shape.groups * split_.parts * split_.blocks; }

  Block BlockOf(int64_t task) const {
    const auto [first, count] = EvenPart(tiling_.count(), split_.blocks, task % split_.blocks);
    Block block;
    block.group = task / split_.blocks / split_.parts;
    block.part = task / split_.blocks % split_.parts;
    block.tiles = count;
    tiling_.FindCorners(first, {block.all_corners.data(), block.tiles});
    return block;
  }

  const float* InputOf(const ConvOperands& operands, const Block& block) const {
    return operands.x + block.group * conv_.shape.group_inputs();
  }

  int64_t ChannelOf(const Block& block, const FoldedConv::Run& run) const {
    return block.group * conv_.shape.group_outputs() + run.channel;
  }

  void RunTask(const ConvOperands& operands, int64_t task, const Scratch& scratch) const {
    Block block = BlockOf(task);
    const ByPointKinds<int> needed = tiling_.AssignSlots(block.corners(), block.slots);
    for (size_t tile = 0; tile < block.tiles; ++tile) {
      TransformInput(InputOf(operands, block), block.corners()[tile], block.slots[tile], scratch);
    }
    const std::span<const Panel> panels = packing_->PanelsOf(block.part);
    for (const Panel& panel : panels) {
      WantedLines wanted;
      conv_.ForEachRun(panel.begin, panel.columns, [&](const FoldedConv::Run& run) {
        tiling_.WantOutputs(block.corners(), run, operands.y + ChannelOf(block, run), wanted);
      });
      if (&panel == &panels.back() && (task + 1) % split_.blocks != 0) {
        tiling_.WantInputs(BlockOf(task + 1).corners(), InputOf(operands, block), wanted);
      }
      product_.multiply({.inputs = scratch.inputs,
                         .tiles = static_cast<int>(block.tiles),
                         .needed = needed,
                         .points_per_side = form_.points(),
                         .points = panel.points,
                         .matrices = static_cast<const float*>(operands.filter) +
                                     packing_->OffsetOf(block.group, panel),
                         .width = panel.width,
                         .products = scratch.products,
                         .point_stride = product_stride_},
                        wanted);
      TransformOutputs(operands, block, panel, scratch);
    }
  }

  void TransformInput(const float* x, const TileCorner& corner, const TileSlots& slots,
                      const Scratch& scratch) const {
    if (gathered_stride_ == 0) {
      return tiling_.ForEachInput(corner, [&](const TilePixels& pixels, int64_t first) {
        transforms_.input(x, pixels, scratch.inputs, slots, first);
      });
    }
    tiling_.ForEachInput(corner, [&](const TilePixels& pixels, int64_t first) {
      transforms_.gather(x, pixels, scratch.gathered + first, gathered_stride_);
    });
    const Inside all = {0, form_.points()};
    transforms_.input(scratch.gathered,
                      {0, all.last * gathered_stride_, gathered_stride_, all, all, conv_.inputs()},
                      scratch.inputs, slots, 0);
  }

  void TransformOutputs(const ConvOperands& operands, const Block& block, const Panel& panel,
                        const Scratch& scratch) const {
    conv_.ForEachRun(panel.begin, panel.columns, [&](const FoldedConv::Run& run) {
      const int64_t channel = ChannelOf(block, run);
      const Epilogue epilogue = operands.epilogue.At(channel, channel);
      std::optional<DirectTiles> direct;
      for (size_t tile = 0; tile < block.tiles; ++tile) {
        const TileCorner& corner = block.corners()[tile];
        const TileProducts products = {scratch.products, product_stride_, panel.width,
                                       block.slots[tile]};
        const TilePixels pixels = tiling_.OutputOf(corner, run);
        if (transforms_.came_from_finite(products)) {
          transforms_.output(products, run.offset, epilogue, pixels, operands.y + channel);
        } else {
          if (!direct) {
            direct.emplace(routines_, conv_, operands, block.group, run, scratch.direct);
          }
          direct->Compute(corner, pixels);
        }
      }
    });
  }

  const TileRoutines& routines_;
  const WinogradProductRoutines& product_;
  WinogradTransforms transforms_;
  FoldedConv conv_;
  WinogradForm form_;
  std::string name_;
  WinogradTiling tiling_;
  WinogradSplit split_;
  std::shared_ptr<const WinogradPacking> packing_;
  int64_t line_stride_ = 0;
  int64_t input_stride_ = 0;  // From one point to the next, as are the others.
  int64_t product_stride_ = 0;
  // Phases that do not fill whole vectors are first put side by side. 0 if they need not be.
  int64_t gathered_stride_ = 0;
};

}  // namespace

std::unique_ptr<ConvKernel> MakeWinogradConv(Context& context, const FoldedConv& conv,
                                             WinogradForm form) {
  return std::make_unique<WinogradConv>(context, conv, form);
}

}  // namespace doppio::kernels
