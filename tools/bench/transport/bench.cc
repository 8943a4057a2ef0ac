#include "tools/bench/transport/bench.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <iostream>

#include "proto/sizes.h"
#include "tools/bench/link_watch.h"
#include "tools/bench/peers.h"
#include "tools/bench/setup.h"
#include "tools/bench/transport/report.h"

namespace weft::bench::transport {
namespace {

// The ranks end a trial that stalls.
absl::StatusOr<std::vector<RankResult>> RunOn(Team& team, Trial trial) {
  trial.salt = RandomSeed();
  // The peer's one mode promises what RUD does.
  if (team.name() != "weft") trial.mode = Mode::kRud;
  return team.Run(trial, kNever);
}

absl::Status RunUntimed(Team& team, const std::optional<Trial>& trial, Figures& figures) {
  if (!trial) return absl::OkStatus();
  WEFT_ASSIGN_OR_RETURN(const std::vector<RankResult> ranks, RunOn(team, *trial));
  figures.AddUntimed(ranks);
  return absl::OkStatus();
}

absl::Status RunTimed(Team& team, const std::optional<Trial>& trial, Figures& figures) {
  if (!trial) return absl::OkStatus();
  WEFT_ASSIGN_OR_RETURN(const std::vector<RankResult> ranks, RunOn(team, *trial));
  figures.AddTimed(*trial, ranks);
  return absl::OkStatus();
}

// `links` is null for a peer, which does not use the lab.
absl::Status RunRound(Team& team, const Case& planned, Figures& figures, LinkWatch* links) {
  WEFT_RETURN_IF_ERROR(RunUntimed(team, planned.check, figures));
  const bool watched = links != nullptr && planned.stream;
  if (watched) links->Start();
  WEFT_RETURN_IF_ERROR(RunTimed(team, planned.stream, figures));
  if (watched) {
    const Trial& stream = *planned.stream;
    const size_t packets = std::min<uint64_t>(stream.slots, stream.most_messages) *
                           (1 + (stream.bytes - 1) / kMaxPayloadBytes);
    Bandwidth& round = figures.bandwidths.back();
    round.note = links->WhyNotFull(round.stream_seconds, packets);
  }
  WEFT_RETURN_IF_ERROR(RunUntimed(team, planned.ping_pong_warm_up, figures));
  return RunTimed(team, planned.ping_pong, figures);
}

void AddNotes(Row& row) {
  constexpr double kEnoughMessages = 10;
  const std::optional<Bandwidth> bandwidth = row.weft.MedianBandwidth();
  if (bandwidth && bandwidth->note) row.notes.push_back(*bandwidth->note);
  if (!bandwidth || bandwidth->flow_gbps.size() == 1 ||
      bandwidth->fewest_messages >= kEnoughMessages)
    return;
  row.notes.push_back(
      absl::StrFormat("a flow delivered only %.1f messages in the window, and each flow's share "
                      "may be out by one; raise -D or -n, or lower -s",
                      bandwidth->fewest_messages));
}

// Weft and the peers take turns in each round, so that a noisy spell falls on all of them.
absl::StatusOr<Row> MeasureRow(Team& weft, std::vector<Team>& peers, LinkWatch& links,
                               const Case& planned, uint32_t rounds) {
  Row row{planned.check};
  for (uint32_t round = 0; round < rounds; ++round) {
    WEFT_RETURN_IF_ERROR(RunRound(weft, planned, row.weft, &links));
    for (Team& peer : peers)
      WEFT_RETURN_IF_ERROR(RunRound(peer, planned, row.peers[peer.name()], nullptr));
  }
  AddNotes(row);
  return row;
}

absl::Status Judge(const Row& row, const std::string& library, const Figures& figures) {
  if (figures.wrong == 0) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(library, " failed ", figures.wrong, " checks of ",
                                          NameOf(row.trial.mode), " ", NameOf(row.trial.op), " at ",
                                          row.trial.bytes, " bytes"));
}

absl::Status Judge(const Report& report) {
  for (const Row& row : report.rows) {
    WEFT_RETURN_IF_ERROR(Judge(row, "Weft", row.weft));
    for (const auto& [name, peer] : row.peers) WEFT_RETURN_IF_ERROR(Judge(row, name, peer));
  }
  return absl::OkStatus();
}

absl::Status Sweep(Team& weft, LinkWatch links, const std::filesystem::path& directory,
                   Report& report) {
  const Options& options = report.options;
  WEFT_ASSIGN_OR_RETURN(const std::vector<RankResult> idle, RunOn(weft, {}));
  report.packet_bytes = idle[0].totals.packet_bytes;
  WEFT_ASSIGN_OR_RETURN(const std::vector<Case> cases,
                        PlanCases(options.wishes, report.packet_bytes));
  std::vector<Team> peers;
  if (options.peers) {
    WEFT_ASSIGN_OR_RETURN(peers, StartTransportPeers(options.lab.ranks, directory, report.notes));
  }
  for (const Team& peer : peers) report.peer_descriptions[peer.name()] = peer.algorithm();

  if (!options.json) PrintHeader(report, std::cout);
  for (const Case& planned : cases) {
    WEFT_ASSIGN_OR_RETURN(Row row, MeasureRow(weft, peers, links, planned, options.rounds));
    if (!options.json) PrintRow(row, std::cout);
    report.rows.push_back(std::move(row));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Run(const Options& options, const std::filesystem::path& directory) {
  WEFT_RETURN_IF_ERROR(CheckWritable(options.json_file));
  WEFT_ASSIGN_OR_RETURN(const std::unique_ptr<Lab> lab, Lab::Start(options.lab, directory));
  WEFT_ASSIGN_OR_RETURN(Team weft,
                        StartWeft(*lab, "weft-bench-transport", options.lab.ranks, directory));
  Report report{options, lab->topology()};
  WEFT_RETURN_IF_ERROR(Sweep(weft, LinkWatch(*lab), directory, report));
  if (options.json) PrintJson(report, std::cout);
  WEFT_RETURN_IF_ERROR(
      WriteFile(options.json_file, [&](std::ostream& out) { PrintJson(report, out); }));
  return Judge(report);
}

}  // namespace weft::bench::transport
