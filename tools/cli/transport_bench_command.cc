#include <absl/strings/str_join.h>

#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "tools/bench/transport/bench.h"
#include "tools/cli/commands.h"
#include "tools/cli/values.h"

namespace weft {
namespace {

namespace transport = bench::transport;
using transport::Pattern;

enum class Test { kBandwidth, kLatency };
constexpr std::array<const char*, 2> kTestNames = {"bw", "lat"};

// By Pattern.
constexpr std::array<int, 3> kDefaultRanks = {2, 9, 8};

// A parser of one of `names`, which are in the order of the enumeration, or of "all".
template <typename Enum>
auto OneOrAll(const char* what, std::span<const char* const> names) {
  return [=](const std::string& text) -> absl::StatusOr<std::vector<Enum>> {
    std::vector<const char*> choices(names.begin(), names.end());
    choices.push_back("all");
    WEFT_ASSIGN_OR_RETURN(const size_t choice, ParseChoice(text, what, choices));
    std::vector<Enum> chosen;
    for (size_t i = 0; i < names.size(); ++i) {
      if (choice == i || choice == names.size()) chosen.push_back(static_cast<Enum>(i));
    }
    return chosen;
  };
}

absl::StatusOr<Pattern> ParsePattern(const std::string& text) {
  return ParseEnum<Pattern>(text, "pattern", transport::kPatternNames);
}

absl::StatusOr<std::vector<uint64_t>> ParseMessageSize(const std::string& text) {
  WEFT_ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(text));
  if (bytes > 0 && bytes <= UINT32_MAX) return std::vector{bytes};
  return BadInput("a message cannot have ", bytes, " bytes; give a size from 1 to below 4G");
}

absl::StatusOr<double> ParseSeconds(const std::string& text) {
  double seconds = 0;
  if (absl::SimpleAtod(text, &seconds) && seconds >= 0.01 && seconds <= 86400) return seconds;
  return BadInput(Quoted(text), " is not a number of seconds from 0.01 to 86400");
}

class TransportCommand {
 public:
  explicit TransportCommand(CLI::App& app) : app_(app) {
    transport::Wishes& wishes = options_.wishes;
    AddParsed(app, "--mode", wishes.modes, OneOrAll<transport::Mode>("mode", transport::kModeNames),
              "rud", "rud, rod, rudi, uud or all");
    AddParsed(app, "--op", wishes.ops, OneOrAll<transport::Op>("operation", transport::kOpNames),
              "", absl::StrJoin(transport::kOpNames, ", ") + " or all; write, or send for uud");
    CLI::Option* size = AddParsed(app, "-s,--size", wishes.sizes, ParseMessageSize, "",
                                  "Of a message; 64K, or one packet for uud");
    app.add_flag("-a,--all", all_sizes_, "Every power of two from 2 to 8M")->excludes(size);
    AddParsed(app, "--test", tests_, OneOrAll<Test>("test", kTestNames), "all",
              "bw (a stream), lat (one message at a time) or all");
    CLI::Option* messages = AddNumber(app, "-n,--iters", wishes.messages, 1, kMostIterations,
                                      "Messages of each flow in each test");
    AddParsed(app, "-D,--duration", wishes.seconds, ParseSeconds, "",
              "Seconds for each test; 1 for bw and 0.5 for lat")
        ->excludes(messages);
    AddNumber(app, "--depth", wishes.depth, 1, 2048,
              "Messages in flight on each flow; 128, or fewer if they are large");
    app.add_flag("-b,--bidirectional", wishes.traffic.both_ways, "Every flow also runs backwards");
    AddParsed(app, "--pattern", wishes.traffic.pattern, ParsePattern, "pair",
              "pair (2 ranks unless set), incast (9) or permutation (8)");
    AddNumber(app, "-N,--rounds", options_.rounds, 1, kMostIterations,
              "Each figure is the median of this many");
    app.add_flag("--json", options_.json, "Print JSON alone");
    app.add_option("-J,--output_file", options_.json_file, "Also write the JSON to this file");
    app.add_flag("--peers", options_.peers, "Also run libfabric over TCP, where installed");
    options_.lab.ranks = kDefaultRanks[0];
    AddLabFlags(app, options_.lab);
  }

  int operator()() {
    if (const absl::Status status = Complete(); !status.ok()) return ExitStatus("weft", status);
    return RunInLab([&](const auto& directory) { return transport::Run(options_, directory); });
  }

 private:
  absl::Status Complete() {
    transport::Wishes& wishes = options_.wishes;
    int& ranks = options_.lab.ranks;
    if (app_.count("--ranks") == 0 && !options_.lab.file)
      ranks = kDefaultRanks[static_cast<size_t>(wishes.traffic.pattern)];
    if (ranks < 2 || ranks > transport::kMostRanks) {
      return BadInput("a transport benchmark cannot have ", ranks,
                      " ranks; give --ranks from 2 to ", transport::kMostRanks);
    }
    wishes.traffic.ranks = ranks;
    wishes.patience = options_.lab.deadline;
    wishes.stream = tests_.front() == Test::kBandwidth;
    wishes.ping_pong = tests_.back() == Test::kLatency;
    if (all_sizes_) {
      WEFT_ASSIGN_OR_RETURN(wishes.sizes, SizeSweep(2, 1 << 23, 0, 2));
    }
    return absl::OkStatus();
  }

  const CLI::App& app_;
  transport::Options options_;
  std::vector<Test> tests_;
  bool all_sizes_ = false;
};

}  // namespace

void AddTransportBenchCommand(CLI::App& bench, Chosen& chosen) {
  AddCommand<TransportCommand>(
      bench, "transport",
      "Bandwidth, message rate and latency of each delivery mode, like perftest", chosen);
}

}  // namespace weft
