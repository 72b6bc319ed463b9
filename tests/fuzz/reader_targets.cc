// A target for each kind of file that Doppio reads.

#include <lmdb.h>
#include <turbojpeg.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "doppio/base/file.h"
#include "doppio/base/memory_limit.h"
#include "doppio/context/tensor_proto.h"
#include "doppio/graph/model.h"
#include "doppio/graph/workspace.h"
#include "doppio/operators/from_proto.h"
#include "doppio/operators/io/read_blobs.h"
#include "doppio/proto/binary_net.h"
#include "doppio/proto/blob.pb.h"
#include "doppio/proto/minidb.h"
#include "doppio/tooling/data/labels.h"
#include "doppio/tooling/data/npy.h"
#include "doppio/tooling/data/preprocess.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "tests/fuzz/cases.h"
#include "tests/fuzz/target.h"
#include "tests/golden/recorded_case.h"
#include "tests/support/nets.h"

namespace doppio::fuzz {
namespace {

using Seeds = std::vector<std::string>;

constexpr char kInputPath[] = "input";

std::string AsFile(std::string_view input) {
  SetMemoryLimit(64 << 20);
  std::ofstream(kInputPath, std::ios::binary) << input;
  return kInputPath;
}

absl::Status UnlessRefusal(const absl::Status& status) {
  return absl::IsInternal(status) ? status : absl::OkStatus();
}

// Loading runs a predictor file's init nets.
absl::Status LoadModel(const std::string& path) {
  const Environment environment = {
      .writable_folders = {}, .max_loop_iterations = 100, .log = [](std::string_view /*line*/) {}};
  const RunOptions run = {.deadline = RunOptions::Clock::now() + std::chrono::seconds(2)};
  return UnlessRefusal(Model::Load(path, "", environment, run).status());
}

Seeds FromSomeCases(const auto& encode) {
  Seeds seeds;
  for (size_t i = 0; i < SeedCases().size(); i += 23) seeds.push_back(encode(SeedCases()[i]));
  return seeds;
}

// Our quick reader takes small buffers, and must accept and find what protobuf does.
absl::Status CheckBinaryNet(std::string_view input) {
  const auto size = static_cast<int>(input.size());
  google::protobuf::io::ArrayInputStream stream(input.data(), size, /*block_size=*/1 + size % 61);
  absl::StatusOr<proto::Net> ours = proto::ReadBinaryNet(stream, size);
  proto::NetDef theirs;
  if (theirs.ParseFromArray(input.data(), size)) {
    DOPPIO_RETURN_IF_ERROR(ours.status());
    for (const auto& [place, floats] : ours->floats) {
      ours->message.mutable_op(place.first)
          ->mutable_arg(place.second)
          ->mutable_floats()
          ->Add(floats.data.get(), floats.data.get() + floats.count);
    }
    DOPPIO_REQUIRE(ours->message.SerializeAsString() == theirs.SerializeAsString(),
                   "protobuf reads another net");
  }
  return LoadModel(AsFile(input));
}

Seeds BinaryNetSeeds() {
  Seeds seeds = FromSomeCases([](const Case& seed) { return seed.net().SerializeAsString(); });
  proto::NetDef weights;
  proto::OperatorDef& fill = *weights.add_op();
  fill.set_type("GivenTensorFill");
  fill.add_arg()->mutable_floats()->Resize(1500, 1);
  seeds.push_back(weights.SerializeAsString());
  return seeds;
}

absl::Status CheckTextNet(std::string_view input) { return LoadModel(AsFile(input)); }

Seeds TextNetSeeds() {
  return FromSomeCases([](const Case& seed) { return seed.net().DebugString(); });
}

absl::Status CheckTensors(std::string_view input) {
  const auto read = ReadTensorsFile(AsFile(input));
  if (!read.ok()) return UnlessRefusal(read.status());
  if (read->empty()) return absl::OkStatus();
  DOPPIO_RETURN_IF_ERROR(WriteTensorsFile(kInputPath, *read));
  DOPPIO_ASSIGN_OR_RETURN(const auto again, ReadTensorsFile(kInputPath));
  return golden::Compare(again, *read, 0, 0);
}

Seeds TensorsSeeds() {
  return FromSomeCases([](const Case& seed) { return seed.inputs().SerializeAsString(); });
}

absl::Status CheckDatabase(std::string_view input) {
  DOPPIO_RETURN_IF_ERROR(UnlessRefusal(ReadBlobs(AsFile(input)).status()));
  return LoadModel(kInputPath);
}

// What `Save` makes of all of a case's blobs, objects and Int8 blobs too, as a predictor file.
std::string AsMinidb(const Case& seed) {
  std::filesystem::remove(kInputPath);
  Workspace workspace({.environment = {.max_loop_iterations = 100, .log = nullptr}, .threads = 1});
  for (const proto::TensorProto& input : seed.inputs().protos()) {
    workspace.FeedBlob(input.name(), FromProto(input).value()).IgnoreError();
  }
  for (const proto::NetDef* net : {&seed.init(), &seed.net()}) {
    workspace.RunNetOnce(FromProto(*net).value()).IgnoreError();
  }
  const std::vector<Argument> arguments = {StringArgument("db", kInputPath),
                                           StringArgument("db_type", "minidb"),
                                           IntArgument("chunk_size", 16)};
  workspace.RunOperatorOnce({"Save", workspace.Blobs(), {}, arguments}).IgnoreError();

  proto::MetaNetDef meta;
  proto::MetaNetDef::KeyedNet& net = *meta.add_nets();
  net.set_key("PREDICT_NET_TYPE");
  *net.mutable_value() = seed.net();
  proto::BlobProto blob;
  blob.set_type(std::string(proto::kStringBlob));
  blob.set_content(meta.SerializeAsString());
  return Cat(ReadFile(kInputPath).value_or(""),
             proto::MinidbRecordHead(proto::kMetaNetKey, blob.ByteSizeLong()),
             blob.SerializeAsString());
}

std::string StoredCounting(const std::string& name, int64_t count) {
  proto::BlobProto blob;
  blob.set_name(name);
  blob.set_type(std::string(proto::kTensorBlob));
  *blob.mutable_tensor() = ToProto(Counting({count})).value();
  return blob.SerializeAsString();
}

Seeds MinidbSeeds() {
  Seeds seeds = FromSomeCases(AsMinidb);
  const std::string long_floats = StoredCounting("w", 600);  // They bypass protobuf.
  seeds.push_back(proto::MinidbRecordHead("w", long_floats.size()) + long_floats);
  for (const Case& seed : SeedCases()) {
    const bool has_object =
        seed.name().starts_with("Index") || seed.name().find("Map") != std::string::npos;
    if (has_object) seeds.push_back(AsMinidb(seed));
  }
  return seeds;
}

// With enough records for a branch page, and one for overflow pages.
std::string AsLmdb(int records) {
  std::filesystem::remove(kInputPath);
  MDB_env* environment = nullptr;
  MDB_txn* transaction = nullptr;
  MDB_dbi table = 0;
  mdb_env_create(&environment);
  mdb_env_open(environment, kInputPath, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0600);
  mdb_txn_begin(environment, nullptr, 0, &transaction);
  mdb_dbi_open(transaction, nullptr, 0, &table);
  for (int i = 0; i < records; ++i) {
    std::string key = Cat("w", i);
    std::string value = StoredCounting(key, i == 1 ? 1200 : 100);
    MDB_val key_bytes = {key.size(), key.data()};
    MDB_val value_bytes = {value.size(), value.data()};
    mdb_put(transaction, table, &key_bytes, &value_bytes, 0);
  }
  mdb_txn_commit(transaction);
  mdb_env_close(environment);
  return ReadFile(kInputPath).value();
}

Seeds LmdbSeeds() { return {AsLmdb(1), AsLmdb(2), AsLmdb(14)}; }

absl::Status CheckNpy(std::string_view input) {
  SetMemoryLimit(64 << 20);
  return UnlessRefusal(tooling::DecodeNpy(input).status());
}

Seeds NpySeeds() {
  Seeds seeds;
  for (const std::string_view type : {"<f4", ">i4", "|S4", "<U1", ">U1", "|b1", "<f2"}) {
    for (const std::string_view order : {"True", "False"}) {
      const std::string header =
          Cat("{'descr': '", type, "', 'fortran_order': ", order, ", 'shape': (2, 3), }\n");
      const int bytes = type == "|b1" ? 6 : type == "<f2" ? 12 : 24;
      seeds.push_back(Cat("\x93NUMPY\1", '\0', static_cast<char>(header.size()), '\0', header,
                          std::string(bytes, 'a')));
    }
  }
  return seeds;
}

// The last bytes, which a decoder ignores, choose the options.
absl::Status CheckPicture(std::string_view input) {
  constexpr int64_t kMostPixels = 1 << 16;
  if (input.size() < 4) return absl::OkStatus();
  const absl::StatusOr<tooling::Picture> picture = tooling::DecodePicture(input, kMostPixels);
  if (!picture.ok()) return UnlessRefusal(picture.status());
  const auto choice = [&](int place) { return static_cast<uint8_t>(input[input.size() - place]); };
  tooling::PictureOptions options = {.bgr = choice(1) % 2 == 1};
  options.resize.assign(choice(1) % 3, 1 + choice(2) % 64);
  options.crop.assign(choice(1) / 3 % 3, 1 + choice(3) % 64);
  if (choice(4) % 5 != 0 && choice(4) % 5 != 2) options.channels = choice(4) % 5;
  return UnlessRefusal(tooling::PictureToTensor(*picture, options, {}, kMostPixels).status());
}

Seeds PictureSeeds() {
  using std::string_view_literals::operator""sv;
  // An EXIF segment that says that the picture lies on its side.
  constexpr std::string_view kTurned =
      "\xff\xe1\0\x22"
      "Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"sv;
  Seeds seeds = {ReadFile(DOPPIO_SOURCE_DIR "/examples/digits/2.png").value()};
  const std::vector<uint8_t> pixels(size_t{4} * 9 * 5, 100);
  const std::unique_ptr<void, decltype(&tjDestroy)> encoder(tjInitCompress(), tjDestroy);
  for (const int format : {TJPF_GRAY, TJPF_RGBA, TJPF_CMYK}) {
    for (const int flags : {0, TJFLAG_PROGRESSIVE}) {
      uint8_t* jpeg = nullptr;
      unsigned long size = 0;  // NOLINT(google-runtime-int)
      tjCompress2(encoder.get(), pixels.data(), 9, 0, 5, format, &jpeg, &size,
                  format == TJPF_GRAY ? TJSAMP_GRAY : TJSAMP_420, 80, flags);
      seeds.emplace_back(jpeg, jpeg + size).insert(2, kTurned);
      tjFree(jpeg);
    }
  }
  return seeds;
}

absl::Status CheckLabels(std::string_view input) {
  return UnlessRefusal(tooling::ReadLabels(AsFile(input)).status());
}

Seeds LabelsSeeds() {
  return {
      "\xef\xbb\xbf"
      "cat\r\n\r\n dog \nbird"};
}

}  // namespace

std::vector<Target> ReaderTargets() {
  return {{"binary_net", &CheckBinaryNet, &BinaryNetSeeds},
          {"text_net", &CheckTextNet, &TextNetSeeds},
          {"tensors", &CheckTensors, &TensorsSeeds},
          {"minidb", &CheckDatabase, &MinidbSeeds},
          {"lmdb", &CheckDatabase, &LmdbSeeds},
          {"npy", &CheckNpy, &NpySeeds},
          {"picture", &CheckPicture, &PictureSeeds},
          {"labels", &CheckLabels, &LabelsSeeds}};
}

}  // namespace doppio::fuzz
