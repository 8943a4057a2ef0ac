// The weft command: its flags become plain options here.
#include <absl/strings/numbers.h>

#include <CLI/CLI.hpp>

#include "build_config.h"
#include "dataplane/base/daemon.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/settings.h"
#include "proto/chunk.h"
#include "proto/sizes.h"
#include "tools/bench/allreduce.h"
#include "tools/bench/switch_core.h"
#include "tools/cli/status.h"
#include "tools/cli/values.h"
#include "tools/lab/job.h"
#include "tools/lab/keeper.h"

namespace weft {
namespace {

constexpr uint32_t kMostIterations = 10'000'000;

// A flag whose text one of our parsers reads, as it also does the default.
template <typename Target, typename Parser>
CLI::Option* AddParsed(CLI::App& app, const std::string& names, Target& target, Parser parse,
                       const std::string& default_text, const std::string& help) {
  const auto store = [&target, parse, names](const std::string& text) {
    auto value = parse(text);
    if (!value.ok()) throw CLI::ValidationError(names, std::string(value.status().message()));
    target = *std::move(value);
  };
  if (!default_text.empty()) store(default_text);
  return app.add_option_function<std::string>(names, store, help)->default_str(default_text);
}

template <typename Number>
CLI::Option* AddNumber(CLI::App& app, const std::string& names, Number& target, int64_t least,
                       int64_t most, const std::string& help) {
  const auto parse = [=](const std::string& text) -> absl::StatusOr<Number> {
    int64_t number = 0;
    if (absl::SimpleAtoi(text, &number) && number >= least && number <= most) return Number(number);
    return absl::InvalidArgumentError("\"" + text + "\" is not a whole number from " +
                                      std::to_string(least) + " to " + std::to_string(most));
  };
  CLI::Option* option = AddParsed(app, names, target, parse, "", help)->type_name("N");
  if constexpr (requires { static_cast<int64_t>(target); }) {
    option->default_str(std::to_string(static_cast<int64_t>(target)));
  }
  return option;
}

CLI::Option* AddMtu(CLI::App& app, size_t& mtu) {
  return AddNumber(app, "--mtu", mtu, FrameBytes(kPayloadSizes[0]) - kEthernetBytes, 9000,
                   "The largest IP packet");
}

template <typename Options>
void AddTypesAndOps(CLI::App& app, Options& options) {
  AddParsed(app, "-d,--datatype", options.types, ParseTypes, "float",
            "float, half, bfloat16, int32 or all");
  AddParsed(app, "-o,--op", options.ops, ParseOps, "sum", "sum, min, max or all");
  app.add_flag("--json", options.json, "Print JSON alone");
}

absl::StatusOr<LinkKind> ParseLink(const std::string& text) {
  for (size_t kind = 0; kind < kLinkNames.size(); ++kind) {
    if (CLI::detail::to_lower(text) == kLinkNames[kind]) return static_cast<LinkKind>(kind);
  }
  return absl::InvalidArgumentError("there is no link \"" + text + "\"; choose shm, udp or veth");
}

std::optional<std::string> ControllerFromEnvironment() {
  const char* controller = std::getenv("WEFT_CONTROLLER");
  return controller != nullptr && *controller != '\0' ? std::optional(controller) : std::nullopt;
}

void AddLabFlags(CLI::App& app, LabOptions& lab) {
  lab.controller = ControllerFromEnvironment();
  AddNumber(app, "--ranks", lab.ranks, 1, kMaxFanIn, "How many ranks, each a process");
  AddParsed(app, "--deadline", lab.deadline, ParseDeadline, "",
            "How long to wait for a silent rank, such as 30s; 10m unless set");
  app.add_flag("--busy-poll", lab.busy_poll, "Never yield or sleep; give each process a core");
  const CLI::Validator own_lab(
      [&lab](const std::string&) {
        return lab.controller ? "it shapes a new lab, but WEFT_CONTROLLER names a running one" : "";
      },
      "");
  for (CLI::Option* flag :
       {AddParsed(app, "--link", lab.link, ParseLink, "shm", "shm, udp or veth"),
        AddParsed(app, "--loss", lab.loss, ParseLoss, "0%", "Frames lost on each link, each way"),
        AddMtu(app, lab.mtu),
        AddNumber(app, "--seed", lab.seed, 0, INT64_MAX, "Seeds the loss; 0 is a random seed"),
        AddNumber(app, "--start-psn", lab.start_psn, 0, UINT32_MAX,
                  "Every connection's first PSN, to test wrap-around")}) {
    flag->check(own_lab)->group("The throw-away lab");
  }
}

template <typename Body>
int RunInLab(Body body) {
  return RunKept(
      [&](const std::filesystem::path& directory) { return ExitStatus("weft", body(directory)); });
}

class RunCommand {
 public:
  explicit RunCommand(CLI::App& app) {
    AddLabFlags(app, lab_);
    app.add_flag("--once", lab_.one_host,
                 "Start the program once; it is a launcher such as mpirun");
    app.add_option("program", argv_, "The program and its arguments, after --")->required();
    app.positionals_at_end();
  }

  int operator()() const {
    return RunInLab([&](const auto& directory) { return RunJob(lab_, argv_, directory); });
  }

 private:
  LabOptions lab_;
  std::vector<std::string> argv_;
};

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
          AddNumber(app, "-t,--nthreads", one_, 1, 1, "A rank has one thread"),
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
    app.add_option("-D,--duration", options_.seconds, "Seconds for each row")
        ->check(CLI::Range(0.01, 3600.0))
        ->capture_default_str();
  }

  int operator()() const {
    return RunInLab(
        [&](const auto& directory) { return bench::RunSwitchCore(options_, directory); });
  }

 private:
  bench::SwitchCoreOptions options_;
};

class StatusCommand {
 public:
  explicit StatusCommand(CLI::App& app) { app.add_flag("--json", json_, "Print JSON alone"); }

  int operator()() const {
    const std::optional<std::string> controller = ControllerFromEnvironment();
    return ExitStatus("weft", controller
                                  ? PrintStatus(*controller, json_)
                                  : absl::InvalidArgumentError(
                                        "WEFT_CONTROLLER is not set; it is under `weft run`"));
  }

 private:
  bool json_ = false;
};

template <typename Command>
void AddCommand(CLI::App& parent, const std::string& name, const std::string& help,
                std::function<int()>& chosen) {
  CLI::App& app = *parent.add_subcommand(name, help);
  app.callback(
      [&chosen, command = std::make_shared<Command>(app)] { chosen = std::ref(*command); });
}

int Main(int argc, char** argv) {
  CLI::App app("Weft: all-reduce inside a software switch, over Ultra Ethernet Transport.", "weft");
  app.set_version_flag("--version", WEFT_VERSION);
  app.option_defaults()->take_last();
  std::function<int()> chosen;
  CLI::App& bench = *app.add_subcommand("bench", "Measure, and check the results");
  AddCommand<AllReduceCommand>(bench, "allreduce", "All-reduce, with nccl-tests' flags and columns",
                               chosen);
  AddCommand<SwitchCommand>(bench, "switch", "One switch worker, alone on one core", chosen);
  AddCommand<RunCommand>(app, "run", "Start a program once for each rank", chosen);
  AddCommand<StatusCommand>(app, "status", "Show the switch and groups of WEFT_CONTROLLER", chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (chosen) return chosen();
  std::cerr << app.help();
  return 2;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) try {
  return weft::Main(argc, argv);
} catch (const std::exception& error) {
  return weft::ExitStatus("weft", absl::InternalError(error.what()));
}
