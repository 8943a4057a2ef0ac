#include <absl/strings/str_replace.h>

#include <numeric>
#include <set>

#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "proto/chunk.h"
#include "tools/bench/collective.h"
#include "tools/bench/names.h"
#include "tools/bench/switch_core.h"
#include "tools/cli/commands.h"
#include "tools/cli/values.h"

namespace weft {
namespace {

constexpr int kMostInFlight = 1024;
constexpr const char* kIgnored = "Accepted, so that nccl-tests' command lines work";

struct TypesAndOps {
  CLI::Option* AddTypes(CLI::App& app) {
    return AddParsed(app, "-d,--datatype", types, ParseTypes, "float",
                     "int8 to uint64, f8e4m3, f8e5m2, half, bfloat16, float, double or all");
  }
  CLI::Option* AddOps(CLI::App& app) {
    return AddParsed(app, "-o,--op", ops, ParseOps, "sum",
                     "sum, prod, min, max, avg, exact, minloc, maxloc or all; "
                     "for integers also land, lor, lxor, band, bor and bxor");
  }

  std::vector<DataType> types;
  std::vector<ReduceOp> ops;
};

void AddDuration(CLI::App& app, double& seconds) {
  app.add_option("-D,--duration", seconds, "Seconds for each row")
      ->check(CLI::Range(0.01, 3600.0))
      ->capture_default_str();
}

class CollectiveCommand {
 public:
  CollectiveCommand(CLI::App& app, Collective collective) {
    options_.collective = collective;
    AddCallFlags(app);
    AddTimingFlags(app);
    app.add_flag("--json", options_.json, "Print JSON alone");
    app.add_option("-J,--output_file", options_.json_file, "Also write the JSON to this file");
    app.add_flag("--peers", options_.peers, "Also run Open MPI over TCP and Gloo, where installed");
    AddLabFlags(app, options_.lab);
    for (CLI::Option* flag :
         {AddNumber(app, "-g,--ngpus", one_, 1, 1, "A rank has one buffer"),
          AddNumber(app, kThreadsFlag, one_, 1, 1, "A rank has one thread; also -t 1"),
          AddNumber(app, "-z,--blocking", unused_, 0, 2,
                    "Calls block, unless --in-flight is set")}) {
      flag->group(kIgnored);
    }
  }

  int operator()() {
    if (const absl::Status status = Complete(); !status.ok()) return ExitStatus("weft", status);
    return RunInLab(
        [&](const auto& directory) { return bench::RunCollective(options_, directory); });
  }

 private:
  const CollectiveInfo& info() const { return *InfoOf(options_.collective); }
  bool has_data() const { return options_.collective != Collective::kBarrier; }

  void AddCallFlags(CLI::App& app) {
    for (CLI::Option* flag : {AddParsed(app, "-b,--minbytes", least_, ParseSize, "",
                                        "The first size; 32M, or -e if that is less"),
                              AddParsed(app, "-e,--maxbytes", most_, ParseSize, "",
                                        "The last size; 32M, or -b if that is more"),
                              AddParsed(app, "-i,--stepbytes", step_, ParseSize, "1M",
                                        "Added to each size for the next"),
                              AddNumber(app, "-f,--stepfactor", factor_, 1, 1024,
                                        "If above 1, multiplies each size instead"),
                              asked_.AddTypes(app)}) {
      if (!has_data()) flag->group(kIgnored);
    }
    CLI::Option* op = asked_.AddOps(app);
    if (!info().reduces) op->group(kIgnored);
    CLI::Option* root = AddParsed(app, "-r,--root", root_, ParseRoot, "0", "A rank, or all");
    if (!info().rooted) root->group(kIgnored);
  }

  void AddTimingFlags(CLI::App& app) {
    AddNumber(app, "-n,--iters", options_.iterations, 1, kMostIterations, "Timed iterations");
    AddNumber(app, "-w,--warmup_iters", options_.warmups, 0, kMostIterations,
              "Untimed calls first");
    AddNumber(app, "-m,--agg_iters", options_.calls_per_iteration, 1, kMostIterations,
              "Calls in an iteration");
    AddNumber(app, "-N,--run_cycles", options_.cycles, 0, kMostIterations, "Sweeps; 0 is endless");
    AddNumber(app, "-c,--check", options_.checks, 0, kMostIterations,
              "Calls checked on fresh data");
    AddNumber(app, "-a,--average", options_.average, 0, 3,
              "Time of: 0 rank 0, 1 the mean, 2 the fastest, 3 the slowest");
    AddNumber(app, "-I,--per_iter_timing", options_.per_iteration_columns, 0, 1,
              "1 adds columns of iteration statistics");
    AddNumber(app, "-K,--per_iter_skip", options_.skipped_iterations, 0, kMostIterations,
              "First iterations left out of those statistics");
    AddNumber(app, "-T,--timeout", options_.timeout_seconds, 0, kMostIterations,
              "Seconds that one size may take; 0 is no limit");
    app.add_flag("--barriers", options_.barriers,
                 "Put an untimed barrier before each iteration, as the OSU benchmarks do");
    AddNumber(app, "--in-flight", options_.in_flight, 1, kMostInFlight,
              "Asynchronous calls kept in flight, on separate buffers; with 1, calls block");
  }

  absl::Status ChooseSizes() {
    constexpr uint64_t kDefaultBytes = 32 << 20;
    const uint64_t least = least_.value_or(std::min(kDefaultBytes, most_.value_or(kDefaultBytes)));
    const uint64_t most = most_.value_or(std::max(kDefaultBytes, least));
    WEFT_ASSIGN_OR_RETURN(options_.sizes, SizeSweep(least, most, step_, factor_));
    return absl::OkStatus();
  }

  absl::Status ChooseRoots() {
    const int ranks = options_.lab.ranks;
    if (root_ >= ranks) return BadInput("-r ", root_, " is no rank; they are 0 to ", ranks - 1);
    options_.roots.resize(root_ == kEveryRoot ? ranks : 1);
    std::iota(options_.roots.begin(), options_.roots.end(), std::max(root_, 0));
    return absl::OkStatus();
  }

  absl::Status Complete() {
    if (has_data()) {
      WEFT_RETURN_IF_ERROR(ChooseSizes());
    } else {
      options_.sizes = {0};
      asked_.types = {DataType::kFloat32};
    }
    if (!info().reduces) asked_.ops = {ReduceOp::kSum};
    WEFT_ASSIGN_OR_RETURN(options_.reductions, PairUp(asked_.types, asked_.ops));
    if (info().rooted) WEFT_RETURN_IF_ERROR(ChooseRoots());
    if (options_.skipped_iterations >= options_.iterations) {
      return absl::InvalidArgumentError("-K skips every one of the -n iterations");
    }
    if (options_.cycles == 0 && (options_.json || !options_.json_file.empty())) {
      return absl::InvalidArgumentError("JSON is written at the end, and -N 0 has none");
    }
    const char* least_bandwidth = std::getenv("NCCL_TESTS_MIN_BW");
    if (least_bandwidth != nullptr && has_data() &&
        !absl::SimpleAtod(least_bandwidth, &options_.least_bus_bandwidth)) {
      return absl::InvalidArgumentError("NCCL_TESTS_MIN_BW must be a number, in GB/s");
    }
    return absl::OkStatus();
  }

  bench::CollectiveOptions options_;
  TypesAndOps asked_;
  int root_ = 0;
  std::optional<uint64_t> least_;
  std::optional<uint64_t> most_;
  uint64_t step_ = 0;
  uint64_t factor_ = 1;
  int one_ = 1;
  int unused_ = 0;
};

class SwitchCommand {
 public:
  explicit SwitchCommand(CLI::App& app) {
    AddNumber(app, "--fan-in", options_.fan_in, 1, kMaxFanIn, "How many members contribute");
    asked_.AddTypes(app);
    asked_.AddOps(app);
    app.add_flag("--json", options_.json, "Print JSON alone");
    AddMtu(app, options_.mtu);
    app.add_flag("--encrypt", options_.encrypt,
                 "Decrypt each contribution and encrypt each result");
    AddDuration(app, options_.seconds);
  }

  int operator()() {
    const auto pairs = PairUp(asked_.types, asked_.ops);
    if (!pairs.ok()) return ExitStatus("weft", pairs.status());
    options_.reductions = *pairs;
    return RunInLab(
        [&](const auto& directory) { return bench::RunSwitchCore(options_, directory); });
  }

 private:
  bench::SwitchCoreOptions options_;
  TypesAndOps asked_;
};

class ForwardCommand {
 public:
  explicit ForwardCommand(CLI::App& app) {
    AddNumber(app, "--ports", options_.ports, 2, 32, "How many ports, each with one host");
    AddNumber(app, "-s,--size", options_.frame_bytes, 60, kLargestMtu + kEthernetBytes,
              "Bytes of a frame, without the FCS");
    AddDuration(app, options_.seconds);
    app.add_flag("--json", options_.json, "Print JSON alone");
  }

  int operator()() const {
    return RunInLab(
        [&](const auto& directory) { return bench::RunForwarding(options_, directory); });
  }

 private:
  bench::ForwardingOptions options_;
};

void AddCollectiveCommand(CLI::App& bench, const CollectiveInfo& info, Chosen& chosen) {
  const std::string name = bench::CommandName(info.id);
  const std::string in_prose(info.name);
  CLI::App& app = AddCommand<CollectiveCommand>(
      bench, name, "Time " + in_prose + ", with nccl-tests' flags and columns", chosen, info.id);
  const std::string in_nccl_tests =
      info.id == Collective::kAllToAll ? name : absl::StrReplaceAll(in_prose, {{"-", "_"}});
  for (const std::string& alias : std::set{in_prose, in_nccl_tests, in_nccl_tests + "_perf"}) {
    if (alias != name) app.alias(alias);
  }
}

}  // namespace

void AddCollectiveBenchCommands(CLI::App& bench, Chosen& chosen) {
  for (const CollectiveInfo& info : kCollectives) AddCollectiveCommand(bench, info, chosen);
  AddCommand<SwitchCommand>(bench, "switch", "One switch worker, alone on one core", chosen);
  AddCommand<ForwardCommand>(bench, "forward", "One switch worker that only forwards", chosen);
}

}  // namespace weft
