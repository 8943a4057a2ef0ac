#include "dataplane/base/status.h"
#include "proto/chunk.h"
#include "tools/bench/allreduce.h"
#include "tools/bench/switch_core.h"
#include "tools/cli/commands.h"
#include "tools/cli/values.h"

namespace weft {
namespace {

template <typename Options>
void AddTypesAndOps(CLI::App& app, Options& options) {
  AddParsed(app, "-d,--datatype", options.types, ParseTypes, "float",
            "float, half, bfloat16, int32 or all");
  AddParsed(app, "-o,--op", options.ops, ParseOps, "sum", "sum, min, max or all");
  app.add_flag("--json", options.json, "Print JSON alone");
}

void AddDuration(CLI::App& app, double& seconds) {
  app.add_option("-D,--duration", seconds, "Seconds for each row")
      ->check(CLI::Range(0.01, 3600.0))
      ->capture_default_str();
}

class AllReduceCommand {
 public:
  explicit AllReduceCommand(CLI::App& app) {
    AddParsed(app, "-b,--minbytes", least_, ParseSize, "",
              "The first size; 32M, or -e if that is less");
    AddParsed(app, "-e,--maxbytes", most_, ParseSize, "",
              "The last size; 32M, or -b if that is more");
    AddParsed(app, "-i,--stepbytes", step_, ParseSize, "1M", "Added to each size for the next");
    AddNumber(app, "-f,--stepfactor", factor_, 1, 1024, "If above 1, multiplies each size instead");
    AddTypesAndOps(app, options_);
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
    app.add_option("-J,--output_file", options_.json_file, "Also write the JSON to this file");
    app.add_flag("--peers", options_.peers, "Also run Open MPI over TCP and Gloo, where installed");
    AddLabFlags(app, options_.lab);
    for (CLI::Option* flag :
         {AddNumber(app, "-g,--ngpus", one_, 1, 1, "A rank has one buffer"),
          AddNumber(app, kThreadsFlag, one_, 1, 1, "A rank has one thread; also -t 1"),
          AddNumber(app, "-z,--blocking", unused_, 0, 2, "Calls always block"),
          AddNumber(app, "-r,--root", unused_, 0, kMaxFanIn - 1, "All-reduce has no root")}) {
      flag->group("Accepted, so that nccl-tests' command lines work");
    }
  }

  int operator()() {
    if (const absl::Status status = Complete(); !status.ok()) return ExitStatus("weft", status);
    return RunInLab(
        [&](const auto& directory) { return bench::RunAllReduce(options_, directory); });
  }

 private:
  absl::Status Complete() {
    constexpr uint64_t kDefaultBytes = 32 << 20;
    const uint64_t least = least_.value_or(std::min(kDefaultBytes, most_.value_or(kDefaultBytes)));
    const uint64_t most = most_.value_or(std::max(kDefaultBytes, least));
    WEFT_ASSIGN_OR_RETURN(options_.sizes, SizeSweep(least, most, step_, factor_));
    if (options_.skipped_iterations >= options_.iterations) {
      return absl::InvalidArgumentError("-K skips every one of the -n iterations");
    }
    if (options_.cycles == 0 && (options_.json || !options_.json_file.empty())) {
      return absl::InvalidArgumentError("JSON is written at the end, and -N 0 has none");
    }
    const char* least_bandwidth = std::getenv("NCCL_TESTS_MIN_BW");
    if (least_bandwidth != nullptr &&
        !absl::SimpleAtod(least_bandwidth, &options_.least_bus_bandwidth)) {
      return absl::InvalidArgumentError("NCCL_TESTS_MIN_BW must be a number, in GB/s");
    }
    return absl::OkStatus();
  }

  bench::AllReduceOptions options_;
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
    AddTypesAndOps(app, options_);
    AddMtu(app, options_.mtu);
    app.add_flag("--encrypt", options_.encrypt,
                 "Decrypt each contribution and encrypt each result");
    AddDuration(app, options_.seconds);
  }

  int operator()() const {
    return RunInLab(
        [&](const auto& directory) { return bench::RunSwitchCore(options_, directory); });
  }

 private:
  bench::SwitchCoreOptions options_;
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

}  // namespace

void AddCollectiveBenchCommands(CLI::App& bench, Chosen& chosen) {
  AddCommand<AllReduceCommand>(bench, "allreduce", "All-reduce, with nccl-tests' flags and columns",
                               chosen);
  AddCommand<SwitchCommand>(bench, "switch", "One switch worker, alone on one core", chosen);
  AddCommand<ForwardCommand>(bench, "forward", "One switch worker that only forwards", chosen);
}

}  // namespace weft
