#include "tools/bench/collective.h"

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

absl::Status CheckMemory(const CollectiveOptions& options) {
  const uint32_t buffers = 2 * options.in_flight;
  return CheckFitsMemory(static_cast<double>(options.sizes.back()) * buffers * options.lab.ranks,
                         absl::StrCat(buffers, " buffers of ", options.sizes.back(),
                                      " bytes on each of ", options.lab.ranks, " ranks"));
}

bool HasInPlaceForm(Collective collective) {
  return collective != Collective::kAllToAll && collective != Collective::kBarrier;
}

std::vector<Trial> TrialsOf(const CollectiveOptions& options) {
  Trial trial{.collective = options.collective,
              .ranks = options.lab.ranks,
              .warmups = options.warmups,
              .iterations = options.iterations,
              .calls_per_iteration = options.calls_per_iteration,
              .checks = options.checks,
              .in_flight = options.in_flight,
              .barriers = options.barriers};
  std::vector<Trial> trials;
  for (const Reduction& reduction : options.reductions) {
    trial.type = reduction.type;
    trial.op = reduction.op;
    for (const int root : options.roots) {
      trial.root = root;
      for (const uint64_t size : options.sizes) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the flags admit only real reductions.
        trial.count = size / trial.element_bytes() / trial.blocks();
        trials.push_back(trial);
      }
    }
  }
  return trials;
}

std::vector<std::string> NotesOn(Collective collective) {
  std::vector<std::string> notes;
  if (!HasInPlaceForm(collective)) {
    notes.push_back(absl::StrCat(std::string(InfoOf(collective)->name),
                                 " has no in-place form, so that half times the same call again"));
  }
  if (collective == Collective::kAllToAll) {
    notes.emplace_back("its blocks go from rank to rank, whatever the group's algorithm");
  }
  return notes;
}

// Unimplemented if the team's library has no such call.
absl::StatusOr<Measurement> Measure(const CollectiveOptions& options, Team& team,
                                    const Trial& trial) {
  const Time deadline = options.timeout_seconds == 0
                            ? kNever
                            : Clock::now() + std::chrono::seconds(options.timeout_seconds);
  WEFT_ASSIGN_OR_RETURN(const std::vector<RankResult> ranks, team.Run(trial, deadline));
  if (ranks[0].totals.refused) return absl::UnimplementedError(team.name() + " has no such call");
  return Summarise(trial, ranks, options.average, options.skipped_iterations);
}

// Weft and the peers take turns at each size, so that a noisy spell falls on all of them.
absl::StatusOr<Row> MeasureRow(const CollectiveOptions& options, Team& weft,
                               std::vector<Team>& peers, LinkWatch& links, const Trial& trial) {
  Row row{trial};
  Trial in_place = trial;
  in_place.in_place = HasInPlaceForm(trial.collective);
  links.Start();
  WEFT_ASSIGN_OR_RETURN(row.out_of_place, Measure(options, weft, trial));
  row.link_note = links.WhyNotFull(row.out_of_place.p50 * 1e-6 * static_cast<double>(trial.calls()),
                                   trial.bytes() / kMaxPayloadBytes);
  WEFT_ASSIGN_OR_RETURN(row.in_place, Measure(options, weft, in_place));
  const std::optional<Trial> theirs = ForPeers(trial);
  if (!theirs) return row;
  for (Team& peer : peers) {
    const absl::StatusOr<Measurement> measured = Measure(options, peer, *theirs);
    if (absl::IsUnimplemented(measured.status())) continue;
    WEFT_RETURN_IF_ERROR(measured.status());
    row.AddPeer(peer.name(), *measured);
  }
  return row;
}

absl::Status Judge(const Report& report) {
  if (report.Wrong() > 0)
    return absl::DataLossError(absl::StrCat(report.Wrong(), " elements were wrong"));
  if (report.AverageBusBandwidth() < 0.9 * report.options.least_bus_bandwidth) {
    return absl::AbortedError("the average bus bandwidth is under 90% of NCCL_TESTS_MIN_BW");
  }
  return absl::OkStatus();
}

absl::Status Sweep(Team& weft, std::vector<Team>& peers, LinkWatch links, Report& report) {
  const CollectiveOptions& options = report.options;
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

absl::Status RunCollective(const CollectiveOptions& options, const fs::path& directory) {
  WEFT_RETURN_IF_ERROR(CheckMemory(options));
  WEFT_RETURN_IF_ERROR(CheckWritable(options.json_file));
  WEFT_ASSIGN_OR_RETURN(const std::unique_ptr<Lab> lab, Lab::Start(options.lab, directory));
  WEFT_ASSIGN_OR_RETURN(Team weft,
                        StartWeft(*lab, "weft-bench-rank", options.lab.ranks, directory));
  Report report{.options = options,
                .algorithm = weft.algorithm(),
                .notes = NotesOn(options.collective),
                .topology = lab->topology()};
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
