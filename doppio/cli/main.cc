// The command line. CLI11 is slow to compile, so no other file includes it.

#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <new>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "doppio/cli/bench.h"
#include "doppio/cli/ops.h"
#include "doppio/cli/run.h"

namespace doppio::cli {
namespace {

// What the chosen subcommand does. It returns the text to print.
using Action = std::function<absl::StatusOr<std::string>()>;

constexpr double kLargest = 1e9;  // Of a number in an option.
constexpr bool kRepeatable = true;

constexpr const char* kRunExamples = R"(Examples:
  doppio run examples/digits --input examples/digits/3.png --labels examples/digits/labels.txt
  doppio run squeezenet --input cat.jpg --resize 256 --crop 227 --bgr --mean 104,117,123 \
      --labels labels.txt
  doppio run predict_net.pb --init init_net.pb --input data=x.npy --output fc7 --save fc7.npy
  doppio run model.minidb --inputs inputs.pb --save outputs.pb)";

constexpr const char* kBenchExamples = R"(Examples:
  doppio bench examples/digits --input examples/digits/3.png
  doppio bench resnet50 --inputs inputs.pb --threads 2 --seconds 10 --json)";

// Stores an option's word, and says whether it was valid.
using Setter = std::function<bool(const std::string&)>;

struct Option {
  std::string flag;
  std::string value;  // What the help calls it.
  std::string help;
  Setter set;
  std::string expected;  // For the message about an invalid word. By default `value`.
  bool repeatable = false;
};

void Add(CLI::App& command, const Option& option) {
  const auto set_each = [option](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      if (option.set(word)) continue;
      const std::string& expected = option.expected.empty() ? option.value : option.expected;
      throw CLI::ValidationError(Cat(option.flag, " takes ", expected, ", not ", Quote(word)));
    }
    return true;
  };
  command.add_option(option.flag, set_each, option.help)
      ->option_text(option.value)
      ->multi_option_policy(option.repeatable ? CLI::MultiOptionPolicy::TakeAll
                                              : CLI::MultiOptionPolicy::Throw);
}

Setter SetPath(std::string& target) {
  return [&target](const std::string& word) {
    target = word;
    return !word.empty();
  };
}

template <typename T>
Setter SetNumber(T& target, double least, double most) {
  return [&target, least, most](const std::string& word) {
    double value = 0;
    if (!absl::SimpleAtod(word, &value) || !(value >= least && value <= most)) return false;
    target = static_cast<T>(value);
    return std::is_floating_point_v<T> || std::trunc(value) == value;
  };
}

template <typename T>
Setter SetNumbers(std::vector<T>& target, char separator, size_t longest, double least) {
  return [&target, separator, longest, least](const std::string& word) {
    target.clear();
    for (const absl::string_view part : absl::StrSplit(word, separator)) {
      if (!SetNumber(target.emplace_back(), least, kLargest)(std::string(part))) return false;
    }
    return target.size() <= longest;
  };
}

template <typename T>
Setter SetChoice(T& target, std::map<std::string, T> choices) {
  return [&target, choices = std::move(choices)](const std::string& word) {
    const auto chosen = choices.find(absl::AsciiStrToLower(word));
    if (chosen != choices.end()) target = chosen->second;
    return chosen != choices.end();
  };
}

Setter AddFolder(std::vector<std::string>& target) {
  return [&target](const std::string& word) {
    target.push_back(word);
    std::error_code unreadable;
    return std::filesystem::is_directory(word, unreadable);
  };
}

void AddPictureOptions(CLI::App& command, InputOptions& inputs) {
  PictureOptions& picture = inputs.picture;
  const std::string size = "a size such as 224 or 640x480";
  const std::string numbers = "a number, or one for each channel as in 104,117,123";
  command.option_defaults()->group("Pictures, in this order");
  Add(command, {"--resize", "N|WxH", "Resize; N is the shorter side",
                SetNumbers(picture.resize, 'x', 2, 1), size});
  Add(command, {"--crop", "N|WxH", "Keep the centre", SetNumbers(picture.crop, 'x', 2, 1), size});
  Add(command, {"--channels", "1|3|4", "Grey, colour, or with alpha (default: as the net needs)",
                SetChoice(picture.channels, {{"1", 1}, {"3", 3}, {"4", 4}})});
  command.add_flag("--bgr", picture.bgr, "Put blue first, as models from Caffe expect");
  Add(command, {"--scale", "X", "Multiply the values, which start as 0 to 255",
                SetNumber(picture.scale, -kLargest, kLargest), "a number"});
  Add(command, {"--mean", "X[,X,X]", "Subtract from each channel",
                SetNumbers(picture.mean, ',', 4, -kLargest), numbers});
  Add(command, {"--std", "X[,X,X]", "Divide each channel",
                SetNumbers(picture.deviation, ',', 4, -kLargest), numbers});
  Add(command, {"--layout", "nchw|nhwc", "Order of the axes (default: as the net needs)",
                SetChoice(picture.order, {{"nchw", Order::kNchw}, {"nhwc", Order::kNhwc}})});
  Add(command, {"--max-pixels", "N", Cat("Refuse larger ones (default: ", inputs.max_pixels, ")"),
                SetNumber(inputs.max_pixels, 1, 1e12), "a count"});
}

void AddExecutionOptions(CLI::App& command, RequestOptions& request) {
  PredictorOptions& predictor = request.predictor;
  const auto set_device = [&predictor](const std::string& word) {
    predictor.device = ParseDevice(word);
    return predictor.device.has_value();
  };
  command.option_defaults()->group("Execution");
  Add(command, {"--device", "cpu|cuda[:N]", "Run here, whatever the net asks for", set_device});
  Add(command, {"--threads", "N", "Default: one for each CPU",
                SetNumber(predictor.threads, 0, 1024), "a count up to 1024"});
  Add(command, {"--precision", "fp32|tf32|fp16", "How a GPU multiplies (default: fp32, as the CPU)",
                SetChoice(predictor.precision, {{"fp32", Precision::kFp32},
                                                {"tf32", Precision::kTf32},
                                                {"fp16", Precision::kFp16}})});
  command.add_flag("--steps", request.shows_steps, "List each step and its device on stderr");
  Add(command, {"-O", "0|1", "-O0 runs the operators as written: none is folded or fused",
                SetChoice(predictor.optimize, {{"0", false}, {"1", true}})});
  Add(command,
      {"--allow-read", "FOLDER", "Let the net's Load operators read here too",
       AddFolder(request.environment.readable_folders), "an existing folder", kRepeatable});
  Add(command,
      {"--allow-write", "FOLDER", "Let the net's Save operators write here too",
       AddFolder(request.environment.writable_folders), "an existing folder", kRepeatable});
}

void AddRequestOptions(CLI::App& command, RequestOptions& request) {
  const auto add_input = [&request](const std::string& word) {
    request.inputs.files.push_back(InputFile::Parse(word));
    return true;
  };
  const auto add_output = [&request](const std::string& word) {
    request.outputs.push_back(word);
    return true;
  };
  command.add_option("MODEL", request.model, "A net, a MetaNetDef minidb, or a folder of nets")
      ->option_text(" ")
      ->required();
  Add(command,
      {"--init", "FILE", "The weights: an init net or a checkpoint", SetPath(request.init)});
  Add(command,
      {"--input,--inputs", "[NAME=]FILE",
       "A .npy, PNG or JPEG file, or TensorProtos (.pb); repeatable", add_input, "", kRepeatable});
  Add(command, {"--output", "NAME", "Any blob; repeatable (default: the net's outputs)", add_output,
                "", kRepeatable});
  AddPictureOptions(command, request.inputs);
  AddExecutionOptions(command, request);
}

void AddRun(CLI::App& app, Action& action) {
  const auto options = std::make_shared<RunOptions>();
  CLI::App& command = *app.add_subcommand("run", "Run a model once");
  AddRequestOptions(command, options->request);
  command.option_defaults()->group("Results");
  Add(command, {"--save", "FILE", "Write one output (.npy), or all as TensorProtos (.pb)",
                SetPath(options->save)});
  Add(command,
      {"--labels", "FILE", "Print the top classes; one label a line", SetPath(options->labels)});
  Add(command, {"--top", "N", Cat("How many classes (default: ", options->top, ")"),
                SetNumber(options->top, 1, kLargest), "a count"});
  command.add_flag("--json", options->json, "Print JSON");
  command.footer(kRunExamples);
  command.callback([&action, options] { action = [options] { return Run(*options); }; });
}

void AddBench(CLI::App& app, Action& action) {
  const auto options = std::make_shared<BenchOptions>();
  CLI::App& command = *app.add_subcommand("bench", "Time a model");
  AddRequestOptions(command, options->request);
  command.option_defaults()->group("Results");
  Add(command, {"--seconds", "S", Cat("How long to measure (default: ", options->seconds, ")"),
                SetNumber(options->seconds, 0, 86400), "a number of seconds, up to a day"});
  command.add_flag("--json", options->json, "Print JSON");
  command.footer(kBenchExamples);
  command.callback([&action, options] { action = [options] { return Bench(*options); }; });
}

void AddOps(CLI::App& app, Action& action) {
  const auto options = std::make_shared<OpsOptions>();
  CLI::App& command = *app.add_subcommand("ops", "List the operators");
  command.add_flag("--json", options->json, "Print JSON, with inputs, outputs and arguments");
  command.callback([&action, options] { action = [options] { return Ops(*options); }; });
}

absl::StatusOr<std::string> Dispatch(int argc, const char* const* argv) {
  CLI::App app("Doppio runs Caffe2 models.", "doppio");
  app.set_version_flag("--version", "doppio " DOPPIO_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  Action action = [&app] { return Invalid("name a subcommand\n\n", app.help()); };
  AddRun(app, action);
  AddBench(app, action);
  AddOps(app, action);
  app.footer(kRunExamples);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::CallForVersion& version) {
    return Cat(version.what(), '\n');
  } catch (const CLI::ParseError& error) {
    return Invalid(Printable(error.what()), "\nRun with --help to see the options.");
  }
  return action();
}

absl::Status DispatchAndPrint(int argc, const char* const* argv) try {
  DOPPIO_ASSIGN_OR_RETURN(const std::string text, Dispatch(argc, argv));
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write to standard output");
  }
  return absl::OkStatus();
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of memory");
} catch (const std::exception& error) {
  return absl::InternalError(Printable(error.what()));
}

}  // namespace
}  // namespace doppio::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file that grows past its limit is an error like any other.
  const absl::Status status = doppio::cli::DispatchAndPrint(argc, argv);
  if (status.ok()) return 0;
  std::fputs(doppio::Cat("doppio: ", status.message(), '\n').c_str(), stderr);
  return 1;
}
