#include "tests/support/random_net.h"

#include <cmath>

#include "tests/support/nets.h"

namespace doppio {
namespace {

class RandomNetBuilder {
 public:
  explicit RandomNetBuilder(uint64_t seed) : random_(seed * 7919 + 1) {}

  RandomNet Build() && {
    for (int64_t steps = random_.Between(3, 16); steps > 0; --steps) Grow();
    Finish(images_.back());
    if (random_.OneIn(2)) net_.outputs.push_back(Any().name);
    return std::move(net_);
  }

 private:
  // Images of one level have the same height and width.
  struct Image {
    std::string name;
    int64_t channels;
    int level;
  };

  const Image& Any() { return images_[random_.Between(0, std::ssize(images_) - 1)]; }

  Image Beside(const Image& image) {
    const Image other = Any();
    return other.level == image.level ? other : image;
  }

  std::string Weight(const Shape& shape, float low = -1, float high = 1) {
    net_.weights.push_back(
        {Cat("w", net_.weights.size()), RandomTensor(random_, shape, low, high)});
    return net_.weights.back().name;
  }

  std::string Add(const std::string& type, std::vector<std::string> inputs,
                  std::vector<Argument> arguments = {}, bool may_overwrite = false) {
    std::string output =
        may_overwrite && random_.OneIn(2) ? inputs[0] : Cat("b", net_.operators.size());
    net_.operators.push_back({type, std::move(inputs), {output}, std::move(arguments)});
    return output;
  }

  Image Convolve(const Image& x, int64_t channels, int64_t kernel, int64_t groups = 1) {
    const int64_t inputs = x.channels / groups;
    const float size = 2 / std::sqrt(static_cast<float>(inputs * kernel * kernel));
    std::vector<std::string> operands = {x.name,
                                         Weight({channels, inputs, kernel, kernel}, -size, size)};
    if (random_.OneIn(6)) operands[1] = Add("Tanh", {operands[1]});
    if (random_.OneIn(2)) operands.push_back(Weight({channels}));
    return {Add(random_.OneIn(8) ? "ConvRelu" : "Conv", operands,
                {IntArgument("kernel", kernel), IntArgument("pad", kernel / 2),
                 IntArgument("group", groups)}),
            channels, x.level};
  }

  Image Normalize(Image x) {
    const Shape shape = {x.channels};
    x.name =
        random_.OneIn(3)
            ? Add("AffineChannel", {x.name, Weight(shape), Weight(shape)})
            : Add("SpatialBN",
                  {x.name, Weight(shape), Weight(shape), Weight(shape), Weight(shape, 0.5F, 2)},
                  {IntArgument("is_test", 1)});
    return x;
  }

  std::string WithConstant(const Image& x) {
    const char* const types[] = {"Add", "Sub", "Mul", "Div"};
    const std::string type = types[random_.Between(0, 3)];
    switch (random_.Between(0, type == "Div" ? 2 : 3)) {
      case 0:
        return Add(type, {x.name, Weight({x.channels}, 0.5F, 2)},
                   {IntArgument("broadcast", 1), IntArgument("axis", 1)}, true);
      case 1:
        return Add(type, {x.name, Weight({x.channels, 1, 1}, 0.5F, 2)});
      case 2:
        return Add(type, {x.name, Weight({1}, 0.5F, 2)});
      default:
        return Add(type, {Weight({1, x.channels, 1, 1}), x.name});
    }
  }

  std::string Activate(const Image& x) {
    const char* const types[] = {"Relu",  "Relu",    "Clip",        "Tanh",
                                 "Scale", "Dropout", "StopGradient"};
    return Add(types[random_.Between(0, 6)], {x.name},
               {FloatArgument("min", -0.3F), FloatArgument("max", 0.8F),
                FloatArgument("scale", -0.7F), IntArgument("is_test", 1)},
               true);
  }

  Image Join(const std::vector<Image>& parts) {
    Image whole = {"", 0, parts[0].level};
    std::vector<std::string> names;
    for (const Image& part : parts) {
      names.push_back(part.name);
      whole.channels += part.channels;
    }
    whole.name = Add("Concat", names);
    return whole;
  }

  Image Pool(const Image& x) {
    const bool strided = random_.OneIn(2);
    return {Add(random_.OneIn(3) ? "MaxPool" : "AveragePool", {x.name},
                {IntArgument("kernel", 3), IntArgument("pad", 1),
                 IntArgument("stride", strided ? 2 : 1),
                 IntArgument("count_include_pad", random_.OneIn(3) ? 1 : 0)}),
            x.channels, x.level + (strided ? 1 : 0)};
  }

  Image GrowDensely(Image x) {
    for (int layer = 0; layer < 3; ++layer) {
      Image mapped = Normalize(x);
      mapped.name = Activate(mapped);
      x = Join({x, Convolve(Convolve(mapped, 6, 1), 3, 3)});
      images_.push_back(x);
    }
    return x;
  }

  // A gate for each channel, which broadcasts over the pixels.
  std::string Gate(const Image& x) {
    const Image pooled = {Add("AveragePool", {x.name}, {IntArgument("global_pooling", 1)}),
                          x.channels, -1};
    return Add(random_.OneIn(2) ? "Mul" : "Add", {x.name, Convolve(pooled, x.channels, 1).name});
  }

  void Grow() {
    Image x = random_.OneIn(4) ? Any() : images_.back();
    const int64_t channels = random_.Between(2, 24);
    const int64_t kernel = random_.OneIn(2) ? 1 : 3;
    switch (random_.Between(0, 14)) {
      case 0:
      case 1:
        x = Convolve(x, channels, kernel);
        break;
      case 2:
        x = Convolve(x, x.channels, 3, x.channels);
        break;
      case 3:
        x = Normalize(x);
        break;
      case 4:
        x.name = WithConstant(x);
        break;
      case 5:
      case 6:
        x.name = Activate(x);
        break;
      case 7:
        x.name = Add(random_.OneIn(2) ? "Sum" : "Add",
                     {Convolve(Beside(x), x.channels, kernel).name, x.name});
        break;
      case 8:
        x = Join({Convolve(x, channels, kernel), Beside(x), Convolve(x, 7, 1)});
        break;
      case 9:
        x = Pool(random_.OneIn(2) ? Convolve(x, channels, 1) : x);
        break;
      case 10:
        x = GrowDensely(x);
        break;
      case 11:
        x.name = Gate(x);
        break;
      case 12:
        x.name = Add("NHWC2NCHW", {Add("Relu", {Add("NCHW2NHWC", {x.name})})});
        break;
      case 13:
        x = {Add("ConvTranspose",
                 {x.name, Weight({x.channels, channels, 3, 3}, -0.2F, 0.2F), Weight({channels})},
                 {IntArgument("kernel", 3), IntArgument("pad", 1)}),
             channels, x.level};
        break;
      default:
        x.name = Add(
            "LRN", {x.name},
            {IntArgument("size", 3), FloatArgument("alpha", 0.1F), FloatArgument("beta", 0.75F)});
    }
    images_.push_back(x);
  }

  void Finish(const Image& x) {
    std::string last = x.name;
    if (random_.OneIn(3)) {
      last = Add("ReduceMean", {last},
                 {IntsArgument("axes", {2, 3}), IntArgument("keepdims", random_.Between(0, 1))});
      last = Add("FC", {last, Weight({7, x.channels}), Weight({7})});
      last = Add("Relu", {Add("Mul", {last, Weight({7})})});
    } else if (random_.OneIn(3)) {
      last = Add("Transpose", {last}, {IntsArgument("axes", {0, 2, random_.OneIn(2) ? 3 : 1, 0})});
      std::vector<int64_t>& axes = net_.operators.back().arguments[0].ints;
      axes[3] = 4 - axes[2];
    }
    net_.outputs.push_back(last);
  }

  TestRandom random_;
  RandomNet net_;
  std::vector<Image> images_ = {{"x", kRandomNetChannels, 0}};
};

}  // namespace

RandomNet MakeRandomNet(uint64_t seed) { return RandomNetBuilder(seed).Build(); }

}  // namespace doppio
