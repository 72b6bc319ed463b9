#include "doppio/cli/run.h"

#include <algorithm>
#include <filesystem>

#include "doppio/cli/labels.h"
#include "doppio/cli/npy.h"
#include "doppio/cli/report.h"
#include "doppio/context/tensor_proto.h"
#include "doppio/operators/from_proto.h"

namespace doppio::cli {
namespace {

bool IsSameFile(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code absent;
  return std::filesystem::equivalent(a, b, absent);
}

// Whether `path` is a net in `folder`, as opposed to an earlier result.
bool IsNetIn(const std::string& path, const std::string& folder) {
  const std::filesystem::path sibling = folder / std::filesystem::path(path).filename();
  if (!IsSameFile(path, sibling)) return false;
  const absl::StatusOr<NetDefinition> net = ReadNet(path);
  return net.ok() && !net->operators.empty();
}

absl::Status CheckSavePath(const RunOptions& options) {
  const std::string& path = options.save;
  DOPPIO_REQUIRE(path.ends_with(".pb") || path.ends_with(".npy"), "--save ", Quote(path),
                 " must end in .npy, for one output, or in .pb, for any number");
  std::vector<std::string> read = {options.request.model, options.request.init, options.labels};
  for (const InputFile& file : options.request.inputs.files) read.push_back(file.path);
  const bool is_read =
      std::ranges::any_of(read, [&](auto& file) { return IsSameFile(path, file); });
  DOPPIO_REQUIRE(!is_read && !IsNetIn(path, options.request.model), "--save ", Quote(path),
                 " would overwrite a file that this run reads");
  return absl::OkStatus();
}

absl::Status SaveOutputs(const std::string& path, std::span<const NamedTensor> outputs) {
  if (path.ends_with(".pb")) return WriteTensorsFile(path, outputs);
  std::vector<std::string> names;
  for (const NamedTensor& output : outputs) names.push_back(output.name);
  DOPPIO_REQUIRE(outputs.size() == 1, Quote(path), " holds one array, but the outputs are ",
                 QuoteAll(names), "; choose one with --output, or save to a .pb file");
  return WriteNpyFile(path, outputs[0].tensor);
}

absl::Status CheckLabelsFit(const std::string& path, int64_t count,
                            std::span<const NamedTensor> outputs) {
  std::string found;
  for (const auto& [name, tensor] : outputs) {
    if (HoldsScores(tensor, count)) return absl::OkStatus();
    found += Cat(found.empty() ? ": " : ", ", Quote(name), " is ", tensor.spec());
  }
  return Invalid(Quote(path), " has ", count, " labels, but no output has as many classes", found);
}

}  // namespace

absl::StatusOr<std::string> Run(const RunOptions& options) {
  if (!options.save.empty()) DOPPIO_RETURN_IF_ERROR(CheckSavePath(options));
  ReportOptions report{.top = options.top};
  if (!options.labels.empty()) {
    DOPPIO_ASSIGN_OR_RETURN(report.labels, ReadLabels(options.labels));
  }

  DOPPIO_ASSIGN_OR_RETURN(const Request request, Request::Run(options.request));
  const std::span<const NamedTensor> outputs = request.outputs;
  if (!report.labels.empty()) {
    DOPPIO_RETURN_IF_ERROR(CheckLabelsFit(options.labels, std::ssize(report.labels), outputs));
  }
  if (!options.save.empty()) DOPPIO_RETURN_IF_ERROR(SaveOutputs(options.save, outputs));
  return options.json ? JsonReport(outputs, report) : TextReport(outputs, report);
}

}  // namespace doppio::cli
