#include "tools/lab/job.h"

#include <absl/strings/str_cat.h>

#include <csignal>

#include "dataplane/base/idle.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr Duration kTimeToFail = std::chrono::seconds(5);
constexpr Duration kTimeToEnd = std::chrono::seconds(2);

// Before the lab goes, or they would blame that.
void EndRanks(const std::vector<Process>& ranks) {
  for (const Process& rank : ranks) rank.Signal(SIGTERM);
  const Time give_up = Clock::now() + kTimeToEnd;
  for (const Process& rank : ranks) rank.AwaitEnd(give_up);
}

absl::Status AwaitRanks(Lab& lab, const std::vector<Process>& ranks) {
  std::vector<pollfd> running;
  running.reserve(ranks.size() + 1);
  for (const Process& rank : ranks) running.push_back({rank.fd(), POLLIN});
  // Or the ranks would wait for their deadline.
  running.push_back({lab.daemons().given_up().fd(), POLLIN});
  absl::Status first_failure;
  Time give_up = kNever;
  for (size_t left = ranks.size(); left > 0 && Clock::now() < give_up;) {
    SleepUntil(give_up, running);
    for (size_t i = running.size(); i-- > 0;) {
      if (running[i].revents == 0) continue;
      running[i] = {.fd = -1};
      if (i == ranks.size()) {
        first_failure.Update(lab.daemons().why_given_up());
        continue;
      }
      const Process::Exit exit = ranks[i].Wait();
      if (--left > 0) lab.ReportExit(static_cast<int>(i), exit);
      if (!exit.ok)
        first_failure.Update(absl::AbortedError(absl::StrCat("rank ", i, " ", exit.how)));
    }
    if (!first_failure.ok()) give_up = std::min(give_up, Clock::now() + kTimeToFail);
  }
  EndRanks(ranks);
  return first_failure;
}

}  // namespace

absl::Status RunJob(const LabOptions& options, const std::vector<std::string>& argv,
                    const std::filesystem::path& directory) {
  WEFT_ASSIGN_OR_RETURN(const std::unique_ptr<Lab> lab, Lab::Start(options, directory));
  std::vector<Process> ranks;
  for (int rank = 0; rank < (options.one_host ? 1 : options.ranks); ++rank) {
    absl::StatusOr<Process> process =
        lab->StartRank(argv, options.one_host ? std::nullopt : std::optional(rank));
    if (absl::IsNotFound(process.status()))
      return absl::InvalidArgumentError(process.status().message());
    WEFT_RETURN_IF_ERROR(process.status());
    ranks.push_back(*std::move(process));
  }
  if (!options.one_host) return AwaitRanks(*lab, ranks);
  const Process::Exit exit = ranks[0].Wait();
  return exit.ok ? absl::OkStatus() : absl::AbortedError(absl::StrCat(argv[0], " ", exit.how));
}

}  // namespace weft
