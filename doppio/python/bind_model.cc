// `_native.Model`, which `doppio.Model` extends, and the sources that it is made from.

#include <nanobind/stl/optional.h>

#include <algorithm>

#include "doppio/python/arrays.h"
#include "doppio/python/kept_blobs.h"
#include "doppio/python/native_call.h"
#include "doppio/python/options.h"
#include "doppio/python/pickling.h"
#include "doppio/python/predictor_pool.h"
#include "doppio/python/text.h"

namespace doppio::python {
namespace {

// The model's inputs, in the order in which the net declares them. Undeclared ones come last.
std::vector<std::string> InputsAsDeclared(const Model& model) {
  const std::vector<std::string>& declared = model.inputs_by_position();
  std::vector<std::string> inputs = model.inputs();
  std::ranges::stable_sort(inputs, {},
                           [&](const auto& name) { return std::ranges::find(declared, name); });
  return inputs;
}

void FeedByName(const nb::dict& values, Feeds& feeds) {
  for (const auto& [key, value] : values) {
    std::string name = FromText(key);
    Tensor tensor = ToTensor(value, name);
    feeds.push_back({std::move(name), std::move(tensor)});
  }
}

class CallableModel {
 public:
  // It takes the weights out of `definition`, so that they can be packed in place.
  CallableModel(ModelDefinition& definition, nb::handle options) {
    const PredictorOptions predictor = ToPredictorOptions(options);
    const Environment environment = ToEnvironment(options);
    ModelDefinition taken = std::exchange(definition, {});
    pool_ =
        CallNative([&](const RunOptions& run) -> absl::StatusOr<std::unique_ptr<PredictorPool>> {
          DOPPIO_ASSIGN_OR_RETURN(Model model, Model::Create(std::move(taken), environment, run));
          return PredictorPool::Create(std::move(model), predictor);
        });
    inputs_ = InputsAsDeclared(model());
  }

  const Model& model() const { return pool_->model(); }
  const std::vector<std::string>& inputs() const { return inputs_; }

  nb::object Call(const nb::args& positional, const nb::kwargs& named) {
    Feeds feeds;
    if (positional.size() == 1 && nb::isinstance<nb::dict>(positional[0])) {
      FeedByName(nb::borrow<nb::dict>(positional[0]), feeds);
    } else {
      FeedByPosition(positional, feeds);
    }
    FeedByName(named, feeds);
    std::vector<NamedTensor> results = Execute(feeds, {}, std::nullopt);
    if (results.size() == 1) return ToArray(std::move(results[0].tensor), results[0].name);
    nb::list arrays;
    for (auto& [name, tensor] : results) arrays.append(ToArray(std::move(tensor), name));
    return nb::tuple(arrays);
  }

  nb::dict Run(nb::handle inputs, nb::handle outputs, std::optional<double> timeout) {
    Feeds feeds;
    if (nb::isinstance<nb::dict>(inputs)) {
      FeedByName(nb::borrow<nb::dict>(inputs), feeds);
    } else if (nb::isinstance<nb::list>(inputs) || nb::isinstance<nb::tuple>(inputs)) {
      FeedByPosition(nb::tuple(inputs), feeds);
    } else if (nb::hasattr(inputs, "keys")) {
      nb::dict copy;
      copy.update(inputs);
      FeedByName(copy, feeds);
    } else {
      nb::raise_type_error("the inputs are a dict or a list of arrays, not %s",
                           nb::inst_name(inputs).c_str());
    }
    return RunByName(feeds, outputs, timeout);
  }

  nb::dict RunWithKept(KeptBlobs& kept, const nb::dict& inputs, nb::handle outputs) {
    Feeds feeds;
    FeedByName(inputs, feeds);
    Unwrap(kept.Complete(feeds));
    return RunByName(feeds, outputs, std::nullopt);
  }

 private:
  nb::dict RunByName(const Feeds& feeds, nb::handle outputs, std::optional<double> timeout) {
    std::vector<std::string> names;
    if (!outputs.is_none()) {
      names = FromTexts(outputs);
      if (names.empty()) Raise(Invalid("no outputs are asked for; None means the model's"));
    }
    nb::dict arrays;
    for (auto& [name, tensor] : Execute(feeds, names, timeout)) {
      arrays[ToText(name)] = ToArray(std::move(tensor), name);
    }
    return arrays;
  }

  void FeedByPosition(const nb::tuple& values, Feeds& feeds) const {
    if (values.size() > inputs_.size()) {
      Raise(Invalid(values.size(), " arrays are fed by position, but the model has ",
                    inputs_.empty() ? "no inputs" : "only ", QuoteAll(inputs_),
                    "; feed other blobs by name"));
    }
    for (size_t i = 0; i < values.size(); ++i) {
      feeds.push_back({inputs_[i], ToTensor(values[i], inputs_[i])});
    }
  }

  std::vector<NamedTensor> Execute(const Feeds& feeds, std::span<const std::string> outputs,
                                   std::optional<double> timeout) {
    return CallNative([&](const RunOptions& run) { return pool_->Run(feeds, outputs, run); },
                      timeout);
  }

  std::unique_ptr<PredictorPool> pool_;
  std::vector<std::string> inputs_;
};

ModelDefinition ReadModelAt(nb::handle path, nb::handle init_path) {
  const std::string model = FromPath(path);
  const std::string init = FromPath(init_path);
  return CallNative([&](const RunOptions& /*run*/) { return ReadModel(model, init); });
}

ModelDefinition ParseModelBytes(const nb::bytes& model_bytes, const nb::bytes& init_bytes) {
  const std::string_view model = View(model_bytes);
  const std::string_view init = View(init_bytes);
  return CallNative([&](const RunOptions& /*run*/) { return ParseModel(model, init); });
}

}  // namespace

void BindModel(nb::module_& module) {
  using nb::literals::operator""_a;
  const nb::class_<ModelDefinition> definition(module, "Definition");
  module.def("read_model", &ReadModelAt, "path"_a, "init_path"_a.none());
  module.def("parse_model", &ParseModelBytes);
  module.def("restore_model", &FromState);
  module.def("pair_nets", [](const NetDefinition& predict, const NetDefinition& init) {
    return ModelDefinition{.predict_net = predict, .init_net = init};
  });

  nb::class_<KeptBlobs>(module, "KeptBlobs")
      .def(nb::init<>())
      .def("has", [](const KeptBlobs& self, nb::handle name) { return self.Has(FromText(name)); })
      .def("keep", [](KeptBlobs& self, nb::handle given_name, nb::handle value) {
        const std::string name = FromText(given_name);
        Unwrap(self.Keep(name, ToTensor(value, name)));
      });

  nb::class_<CallableModel>(module, "Model")
      .def(nb::init<ModelDefinition&, nb::handle>(), "definition"_a, "options"_a)
      .def_prop_ro(
          "inputs", [](const CallableModel& self) { return ToTexts(self.inputs()); },
          "The blobs that a caller is meant to feed.")
      .def_prop_ro(
          "outputs", [](const CallableModel& self) { return ToTexts(self.model().outputs()); },
          "The blobs that a run returns unless it asks for others.")
      .def("__call__", &CallableModel::Call,
           "Feeds arrays by position or by name. Returns the one output, or a tuple of all.")
      .def("run", &CallableModel::Run, "inputs"_a, "outputs"_a = nb::none(), nb::kw_only(),
           "timeout"_a = nb::none(),
           "Feeds a dict or a list of arrays. Returns a dict of the blobs called `outputs`.")
      .def("_run_with_kept", &CallableModel::RunWithKept, nb::arg(), nb::arg(), nb::arg().none())
      .def("_state", [](const CallableModel& self) { return ToState(self.model()); });
}

}  // namespace doppio::python
