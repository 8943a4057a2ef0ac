#include "tools/sim/sim.h"

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "build_config.h"
#include "dataplane/base/os.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/messages/messenger.h"
#include "proto/chunk.h"
#include "tools/bench/statistics.h"
#include "tools/lab/description.h"
#include "tools/sim/flows.h"

namespace weft::sim {
namespace {

using Json = nlohmann::ordered_json;

// Those of htsim: payloads of 4 KiB, on links of 100 Gb/s and 1 us.
constexpr size_t kDefaultMtu = 4200;
constexpr double kDefaultBitsPerSecond = 100e9;
constexpr Duration kDefaultDelay = std::chrono::microseconds(1);

// On a terminal, and only once a run has lasted long enough to wonder about it.
class ProgressBar {
 public:
  ~ProgressBar() {
    if (drawn_) std::cerr << "\r\033[K" << std::flush;
  }

  void Draw(double share, Duration simulated) {
    constexpr int kWidth = 30;
    if (Clock::now() < next_ || isatty(STDERR_FILENO) == 0) return;
    next_ = Clock::now() + std::chrono::milliseconds(100);
    drawn_ = true;
    std::cerr << absl::StrFormat("\r[%-*s] %3.0f%%  %.3f ms simulated\033[K", kWidth,
                                 std::string(static_cast<size_t>(share * kWidth), '#'), 100 * share,
                                 Seconds(simulated) * 1e3)
              << std::flush;
  }

 private:
  Time next_ = Clock::now() + std::chrono::seconds(1);
  bool drawn_ = false;
};

absl::StatusOr<VirtualFabric::Config> FabricOf(const SimOptions& options) {
  LabOptions lab = options.lab;
  if (!lab.file) {
    if (options.traffic) lab.ranks = static_cast<int>(options.traffic->nodes);
    lab.delay = lab.delay.value_or(kDefaultDelay);
  }
  WEFT_ASSIGN_OR_RETURN(Topology topology, ResolveTopology(lab));
  for (Topology::Link& link : topology.links) {
    if (link.model.bits_per_second == 0) link.model.bits_per_second = kDefaultBitsPerSecond;
  }
  const size_t mtu = *(topology.mtu = topology.mtu.value_or(kDefaultMtu));
  if (options.traffic) WEFT_RETURN_IF_ERROR(Messenger::CheckMtu(mtu, topology.congestion));
  return VirtualFabric::Config{std::move(topology), mtu};
}

absl::StatusOr<AllReduce> CallOf(AllReduce call, NodeId hosts) {
  if (call.ranks == 0) call.ranks = std::min<uint32_t>(hosts, kMaxFanIn);
  if (call.ranks > hosts) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%d ranks need as many hosts, and the lab has %d", call.ranks, hosts));
  }
  WEFT_RETURN_IF_ERROR(CheckFitsMemory(
      static_cast<double>(call.ranks) * static_cast<double>(call.bytes), "the ranks' tensors"));
  return call;
}

double Micros(Duration time) { return static_cast<double>(time.count()) / 1e3; }

Json RowOf(const SimOptions& options, uint64_t seed, const Outcome& outcome) {
  std::vector<double> times;
  Duration end{};
  for (const Outcome::Span& span : outcome.spans) {
    times.push_back(Micros(span.end - span.start));
    end = std::max(end, span.end);
  }
  if (times.empty()) times = {0};
  Json row = {{"seed", seed},
              {"slowest_us", std::ranges::max(times)},
              {"fastest_us", std::ranges::min(times)},
              {"p50_us", bench::Percentile(times, 50)},
              {"p99_us", bench::Percentile(times, 99)},
              {"end_us", Micros(end)},
              {"ideal_us", outcome.ideal ? Json(Micros(*outcome.ideal)) : Json()},
              {"base_rtt_us", Micros(outcome.base_rtt)},
              {"trims", outcome.trims},
              {"resends", outcome.resends},
              {"marks", outcome.marks},
              {"drops", outcome.drops},
              {"wrong", outcome.wrong}};
  for (size_t i = 0; options.list_flows && i < options.traffic->flows.size(); ++i) {
    const Flow& flow = options.traffic->flows[i];
    row["flows"].push_back({{"id", flow.id},
                            {"source", flow.source},
                            {"destination", flow.destination},
                            {"bytes", flow.bytes},
                            {"start_us", Micros(outcome.spans[i].start)},
                            {"end_us", Micros(outcome.spans[i].end)}});
  }
  return row;
}

void PrintHeader(const Json& config, const Topology& lab) {
  std::cout << absl::StrFormat("# weft %s, in virtual time: %s\n# %s\n", WEFT_VERSION,
                               config["workload"].get<std::string>(),
                               DescribeLab(lab, std::nullopt))
            << absl::StrFormat("#\n# %6s  %12s  %12s  %12s  %12s  %8s  %8s  %8s  %8s  %8s\n",
                               "seed", "slowest (us)", "fastest (us)", "end (us)", "ideal (us)",
                               "of ideal", "trims", "resends", "marks", "drops");
}

void PrintRow(const Json& row) {
  const auto number = [&](const char* name) { return row[name].get<double>(); };
  const bool has_ideal = !row["ideal_us"].is_null();
  std::cout << absl::StrFormat(
      "%8d  %12.2f  %12.2f  %12.2f  %12s  %8s  %8.0f  %8.0f  %8.0f  %8.0f\n",
      row["seed"].get<uint64_t>(), number("slowest_us"), number("fastest_us"), number("end_us"),
      has_ideal ? absl::StrFormat("%.2f", number("ideal_us")) : "-",
      has_ideal ? absl::StrFormat("%.3f", number("slowest_us") / number("ideal_us")) : "-",
      number("trims"), number("resends"), number("marks"), number("drops"));
  for (const Json& flow : row.value("flows", Json::array())) {
    std::cout << absl::StrFormat("#   flow %d, %d->%d, %d B: from %.2f to %.2f us\n",
                                 flow["id"].get<uint64_t>(), flow["source"].get<int>(),
                                 flow["destination"].get<int>(), flow["bytes"].get<uint64_t>(),
                                 flow["start_us"].get<double>(), flow["end_us"].get<double>());
  }
  std::cout.flush();
}

}  // namespace

absl::Status RunSim(const SimOptions& options) {
  WEFT_ASSIGN_OR_RETURN(VirtualFabric::Config fabric, FabricOf(options));
  AllReduce call;
  if (options.all_reduce) {
    WEFT_ASSIGN_OR_RETURN(call, CallOf(*options.all_reduce, fabric.topology.hosts));
  }
  Json report = {{"config", LabAsJson(fabric.topology, std::nullopt)}};
  report["config"]["version"] = WEFT_VERSION;
  report["config"]["workload"] =
      options.traffic ? absl::StrFormat("%d flows over %s", options.traffic->flows.size(),
                                        options.mode == Mode::kRod ? "ROD" : "RUD")
                      : absl::StrFormat("all-reduce of %d B on %d ranks", call.bytes, call.ranks);
  for (uint32_t run = 0; run < options.runs; ++run) {
    fabric.seed = options.seed + run;
    absl::StatusOr<Outcome> outcome;
    {
      ProgressBar bar;
      const Progress progress = std::bind_front(&ProgressBar::Draw, &bar);
      outcome = options.traffic ? RunFlows(fabric, *options.traffic, options.mode, progress)
                                : RunAllReduce(fabric, call, progress);
    }
    WEFT_RETURN_IF_ERROR(outcome.status());
    if (outcome->wrong > 0) {
      return absl::DataLossError(
          absl::StrFormat("with seed %d, %d results were wrong", fabric.seed, outcome->wrong));
    }
    report["results"].push_back(RowOf(options, fabric.seed, *outcome));
    if (options.json) continue;
    if (run == 0) PrintHeader(report["config"], fabric.topology);
    PrintRow(report["results"].back());
  }
  if (options.json) std::cout << report.dump(2) << std::endl;
  return absl::OkStatus();
}

}  // namespace weft::sim
