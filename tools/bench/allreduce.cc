#include "tools/bench/allreduce.h"

#include <absl/strings/str_cat.h>

#include <fstream>
#include <iostream>

#include "dataplane/base/status.h"
#include "tools/bench/peers.h"
#include "tools/bench/report.h"

namespace weft::bench {
namespace {

namespace fs = std::filesystem;

absl::Status CheckMemory(const AllReduceOptions& options) {
  return CheckFitsMemory(2.0 * options.lab.ranks * static_cast<double>(options.sizes.back()),
                         absl::StrCat("two buffers of ", options.sizes.back(), " bytes on each of ",
                                      options.lab.ranks, " ranks"));
}

absl::StatusOr<Team> StartWeft(const Lab& lab, int ranks, const fs::path& directory) {
  return Team::Start(
      "weft", ranks, directory,
      [&](const std::string& socket) -> absl::StatusOr<std::vector<Process>> {
        WEFT_ASSIGN_OR_RETURN(const fs::path program, FindProgram("weft-bench-rank"));
        std::vector<Process> processes;
        for (int rank = 0; rank < ranks; ++rank) {
          WEFT_ASSIGN_OR_RETURN(Process process, lab.StartRank({program, socket}, rank));
          processes.push_back(std::move(process));
        }
        return processes;
      });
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
                               std::vector<Team>& peers, const Trial& trial) {
  Row row{trial};
  Trial in_place = trial;
  in_place.in_place = true;
  WEFT_ASSIGN_OR_RETURN(row.out_of_place, Measure(options, weft, trial));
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

absl::Status WriteJsonFile(const Report& report) {
  std::ofstream file(report.options.json_file);
  PrintJson(report, file);
  return file ? absl::OkStatus() : SystemError("cannot write " + report.options.json_file);
}

absl::Status Sweep(Team& weft, std::vector<Team>& peers, Report& report) {
  const AllReduceOptions& options = report.options;
  const std::vector<Trial> trials = TrialsOf(options);
  const bool endless = options.cycles == 0;
  for (uint32_t cycle = 0; endless || cycle < options.cycles; ++cycle) {
    for (const Trial& trial : trials) {
      WEFT_ASSIGN_OR_RETURN(Row row, MeasureRow(options, weft, peers, trial));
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
  // Appending leaves an earlier result whole until there is a new one.
  if (!options.json_file.empty() && !std::ofstream(options.json_file, std::ios::app)) {
    return absl::InvalidArgumentError(SystemError("cannot write " + options.json_file).message());
  }
  WEFT_ASSIGN_OR_RETURN(const std::unique_ptr<Lab> lab, Lab::Start(options.lab, directory));
  WEFT_ASSIGN_OR_RETURN(Team weft, StartWeft(*lab, options.lab.ranks, directory));
  Report report{.options = options, .algorithm = weft.algorithm(), .topology = lab->topology()};
  std::vector<Team> peers;
  if (options.peers) {
    WEFT_ASSIGN_OR_RETURN(peers, StartPeers(options.lab.ranks, directory, report.notes));
  }
  for (const Team& peer : peers) report.peer_algorithms[peer.name()] = peer.algorithm();

  if (!options.json) PrintHeader(report, std::cout);
  WEFT_RETURN_IF_ERROR(Sweep(weft, peers, report));
  (options.json ? PrintJson : PrintFooter)(report, std::cout);
  if (!options.json_file.empty()) WEFT_RETURN_IF_ERROR(WriteJsonFile(report));
  return Judge(report);
}

}  // namespace weft::bench
