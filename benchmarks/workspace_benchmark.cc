// Times nets as written, in a plain `Workspace`: workspace_benchmark [FLAG]... FOLDER...
// Each folder holds init_net.pb, predict_net.pb and inputs.pb.

#include <filesystem>
#include <string>
#include <utility>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "benchmark/benchmark.h"
#include "doppio/context/tensor_proto.h"
#include "doppio/graph/workspace.h"
#include "doppio/operators/from_proto.h"

ABSL_FLAG(int, threads, 1, "for the workspace");

namespace doppio::benchmarks {
namespace {

absl::Status TimeNet(benchmark::State& state, const std::string& folder) {
  Workspace workspace({.threads = absl::GetFlag(FLAGS_threads), .device = Device{}});
  DOPPIO_ASSIGN_OR_RETURN(const auto inputs, ReadTensorsFile(folder + "/inputs.pb"));
  const auto feed = [&] {
    for (const auto& [name, tensor] : inputs) {
      DOPPIO_RETURN_IF_ERROR(workspace.FeedBlob(name, tensor));
    }
    return absl::OkStatus();
  };
  DOPPIO_ASSIGN_OR_RETURN(NetDefinition init_net, ReadNet(folder + "/init_net.pb"));
  DOPPIO_RETURN_IF_ERROR(feed());  // The init net may read the inputs,
  DOPPIO_RETURN_IF_ERROR(workspace.RunNetOnce(std::move(init_net)));
  DOPPIO_RETURN_IF_ERROR(feed());  // and may put placeholders in their stead.

  DOPPIO_ASSIGN_OR_RETURN(NetDefinition net, ReadNet(folder + "/predict_net.pb"));
  const std::string name = net.name;
  DOPPIO_RETURN_IF_ERROR(workspace.CreateNet(std::move(net)));
  for (int warm_up = 0; warm_up < 2; ++warm_up) DOPPIO_RETURN_IF_ERROR(workspace.RunNet(name));
  for ([[maybe_unused]] auto iteration : state) DOPPIO_RETURN_IF_ERROR(workspace.RunNet(name));
  return absl::OkStatus();
}

void RegisterFolder(const std::filesystem::path& folder) {
  const auto time = [folder](benchmark::State& state) {
    const absl::Status status = TimeNet(state, folder);
    if (!status.ok()) state.SkipWithError(status.ToString().c_str());
  };
  const std::string name = (folder / "").parent_path().filename();
  benchmark::RegisterBenchmark(name.c_str(), time)->UseRealTime();
}

}  // namespace
}  // namespace doppio::benchmarks

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::vector<char*> words = absl::ParseCommandLine(argc, argv);
  for (const char* folder : std::span(words).subspan(1)) doppio::benchmarks::RegisterFolder(folder);
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
}
