#include "tools/bench/peers.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "dataplane/base/status.h"

namespace weft::bench {
namespace {

namespace fs = std::filesystem;
using Processes = absl::StatusOr<std::vector<Process>>;

Processes LaunchMpi(int ranks, const fs::path& directory, const std::string& socket) {
  WEFT_ASSIGN_OR_RETURN(const fs::path program, FindProgram("weft-bench-mpi"));
  // Unbound, since its ranks all do equal work, and yielding: spinning cripples it on few cores.
  const Command mpirun{.argv = {"mpirun", "-np", absl::StrCat(ranks), "--oversubscribe",
                                "--bind-to", "none", "--allow-run-as-root", program, socket},
                       .environment = {{"TMPDIR", directory},
                                       {"OMPI_MCA_pml", "ob1"},
                                       {"OMPI_MCA_btl", "tcp,self"},
                                       {"OMPI_MCA_btl_tcp_if_include", "lo"},
                                       {"OMPI_MCA_oob_tcp_if_include", "lo"},
                                       {"OMPI_MCA_mpi_yield_when_idle", "1"}}};
  WEFT_ASSIGN_OR_RETURN(Process process, Process::Start(mpirun));
  std::vector<Process> processes;
  processes.push_back(std::move(process));
  return processes;
}

Processes LaunchGloo(int ranks, const fs::path& directory, const std::string& socket) {
  WEFT_ASSIGN_OR_RETURN(const fs::path program, FindProgram("weft-bench-gloo"));
  std::vector<Process> processes;
  for (int rank = 0; rank < ranks; ++rank) {
    const Command command{{program, socket, absl::StrCat(rank), absl::StrCat(ranks), directory}};
    WEFT_ASSIGN_OR_RETURN(Process process, Process::Start(command));
    processes.push_back(std::move(process));
  }
  return processes;
}

// A peer that is not installed gets a note instead of a place in `teams`.
absl::Status Enlist(const std::string& name, absl::StatusOr<Team> team, std::vector<Team>& teams,
                    std::vector<std::string>& notes) {
  if (absl::IsNotFound(team.status())) {
    notes.push_back(absl::StrCat(name,
                                 " is left out: it is not installed, or was not when "
                                 "Weft was built; `tools/quickstart --peers` adds it"));
    return absl::OkStatus();
  }
  WEFT_RETURN_IF_ERROR(team.status());
  teams.push_back(*std::move(team));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Team>> StartPeers(int ranks, const fs::path& directory,
                                             std::vector<std::string>& notes) {
  std::vector<Team> teams;
  for (const auto& peer : {std::pair("openmpi", &LaunchMpi), std::pair("gloo", &LaunchGloo)}) {
    absl::StatusOr<Team> team = Team::Start(
        peer.first, ranks, directory,
        [&](const std::string& socket) { return peer.second(ranks, directory, socket); });
    WEFT_RETURN_IF_ERROR(Enlist(peer.first, std::move(team), teams, notes));
  }
  return teams;
}

absl::StatusOr<std::vector<Team>> StartTransportPeers(int ranks, const fs::path& directory,
                                                      std::vector<std::string>& notes) {
  const auto launch = [&](std::vector<std::string> argv, int rank) {
    argv.insert(argv.end(), {absl::StrCat(rank), absl::StrCat(ranks)});
    return Process::Start({std::move(argv)});
  };
  std::vector<Team> teams;
  absl::StatusOr<Team> team =
      Team::StartEach("libfabric", "weft-bench-libfabric", ranks, directory, launch);
  WEFT_RETURN_IF_ERROR(Enlist("libfabric", std::move(team), teams, notes));
  return teams;
}

std::optional<Trial> ForPeers(Trial trial) {
  if (trial.count == 0 && trial.collective != Collective::kBarrier) return std::nullopt;
  // Their broadcast has one buffer, and a copy at the root would only slow them down.
  trial.in_place = trial.collective == Collective::kBroadcast;
  // A time counts only if the result is right.
  trial.checks = std::max(trial.checks, 1U);
  return trial;
}

}  // namespace weft::bench
