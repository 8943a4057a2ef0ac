#include "tools/bench/allreduce.h"

#include <absl/strings/str_cat.h>

#include <iostream>

#include "dataplane/base/status.h"
#include "proto/sizes.h"
#include "tools/bench/link_watch.h"
#include "tools/bench/peers.h"
#include "tools/bench/report.h"
#include "tools/bench/setup.h"

namespace weft::bench {
namespace {

namespace fs = std::filesystem;

absl::Status CheckMemory(const AllReduceOptions& options) {
  return CheckFitsMemory(2.0 * options.lab.ranks * static_cast<double>(options.sizes.back()),
                         absl::StrCat("two buffers of ", options.sizes.back(), " bytes on each of ",
                                      options.lab.ranks, " ranks"));
}

std::vector<Trial> TrialsOf(const AllReduceOptions& options) {
  std::vector<Trial> trials;
  for (const DataType type : options.types) {
    for (const ReduceOp op : options.ops) {
      for (const uint64_t size : options.sizes) {
        trials.push_back({type, op, false, size / InfoOf(type)->bytes, options.warmups,
                          options.iterations, options.calls_per_iteration, options.checks});
      }
    }
  }
  return trials;
}

absl::StatusOr<Measurement> Measure(const AllReduceOptions& options, Team& team,
                                    const Trial& trial) {
  const Time deadline = options.timeout_seconds == 0
                            ? kNever
                            : Clock::now() + std::chrono::seconds(options.timeout_seconds);
  WEFT_ASSIGN_OR_RETURN(const std::vector<RankResult> ranks, team.Run(trial, deadline));
  return Summarise(trial, ranks, options.average, options.skipped_iterations);
}

// Weft and the peers take turns at each size, so that a noisy spell falls on all of them.
absl::StatusOr<Row> MeasureRow(const AllReduceOptions& options, Team& weft,
                               std::vector<Team>& peers, LinkWatch& links, const Trial& trial) {
  Row row{trial};
  Trial in_place = trial;
  in_place.in_place = true;
  links.Start();
  WEFT_ASSIGN_OR_RETURN(row.out_of_place, Measure(options, weft, trial));
  row.note = links.WhyNotFull(row.out_of_place.p50 * 1e-6 * static_cast<double>(trial.calls()),
                              trial.bytes() / kMaxPayloadBytes);
  WEFT_ASSIGN_OR_RETURN(row.in_place, Measure(options, weft, in_place));
  if (!PeersCanRun(trial)) return row;
  for (Team& peer : peers) {
    WEFT_ASSIGN_OR_RETURN(row.peers[peer.name()], Measure(options, peer, trial));
  }
  return row;
}

absl::Status Judge(const Report& report) {
  if (report.Wrong() > 0)
    return absl::DataLossError(absl::StrCat(report.Wrong(), " elements were wrong"));
  if (report.WrongInPeers() > 0) {
    return absl::DataLossError(
        absl::StrCat(report.WrongInPeers(), " elements of the peers were wrong"));
  }
  if (report.AverageBusBandwidth() < 0.9 * report.options.least_bus_bandwidth) {
    return absl::AbortedError("the average bus bandwidth is under 90% of NCCL_TESTS_MIN_BW");
  }
  return absl::OkStatus();
}

absl::Status Sweep(Team& weft, std::vector<Team>& peers, LinkWatch links, Report& report) {
  const AllReduceOptions& options = report.options;
  const std::vector<Trial> trials = TrialsOf(options);
  const bool endless = options.cycles == 0;
  for (uint32_t cycle = 0; endless || cycle < options.cycles; ++cycle) {
    for (const Trial& trial : trials) {
      WEFT_ASSIGN_OR_RETURN(Row row, MeasureRow(options, weft, peers, links, trial));
      if (!options.json) PrintRow(report, row, std::cout);
      report.rows.push_back(std::move(row));
    }
    if (endless && !Judge(report).ok()) break;
    if (endless) report.rows.clear();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunAllReduce(const AllReduceOptions& options, const fs::path& directory) {
  WEFT_RETURN_IF_ERROR(CheckMemory(options));
  WEFT_RETURN_IF_ERROR(CheckWritable(options.json_file));
  WEFT_ASSIGN_OR_RETURN(const std::unique_ptr<Lab> lab, Lab::Start(options.lab, directory));
  WEFT_ASSIGN_OR_RETURN(Team weft,
                        StartWeft(*lab, "weft-bench-rank", options.lab.ranks, directory));
  Report report{.options = options, .algorithm = weft.algorithm(), .topology = lab->topology()};
  std::vector<Team> peers;
  if (options.peers) {
    WEFT_ASSIGN_OR_RETURN(peers, StartPeers(options.lab.ranks, directory, report.notes));
  }
  for (const Team& peer : peers) report.peer_algorithms[peer.name()] = peer.algorithm();

  if (!options.json) PrintHeader(report, std::cout);
  WEFT_RETURN_IF_ERROR(Sweep(weft, peers, LinkWatch(*lab), report));
  (options.json ? PrintJson : PrintFooter)(report, std::cout);
  WEFT_RETURN_IF_ERROR(WriteFile(options.json_file, std::bind_front(PrintJson, std::cref(report))));
  return Judge(report);
}

}  // namespace weft::bench
