#pragma once

#include "dataplane/base/status.h"
#include "dataplane/base/unix_socket.h"
#include "tools/bench/trial.h"
#include "tools/lab/process.h"

namespace weft::bench {

// The rank processes of one library. Between trials they sleep, so teams can take turns.
class Team {
 public:
  // Starts the processes, which are to connect to the socket at the given path.
  using Launcher = std::function<absl::StatusOr<std::vector<Process>>(const std::string&)>;

  static absl::StatusOr<Team> Start(const std::string& name, int ranks,
                                    const std::filesystem::path& directory, const Launcher& launch);
  // The same, for one of our programs that is started once for each rank.
  using RankLauncher = std::function<absl::StatusOr<Process>(std::vector<std::string> argv, int)>;
  static absl::StatusOr<Team> StartEach(const std::string& name, const std::string& program,
                                        int ranks, const std::filesystem::path& directory,
                                        const RankLauncher& launch);
  Team(Team&&) = default;
  ~Team();

  // By rank.
  template <typename AnyTrial, typename Totals = typename AnyTrial::Totals>
  absl::StatusOr<std::vector<ResultWith<Totals>>> Run(const AnyTrial& trial, Time deadline) {
    WEFT_RETURN_IF_ERROR(Ask(ToBytes(trial), deadline));
    std::vector<ResultWith<Totals>> results;
    for (Rank& rank : ranks_) {
      results.push_back(
          {std::exchange(rank.result.micros, {}), FromBytes<Totals>(rank.result.totals)});
    }
    return results;
  }

  const std::string& name() const { return name_; }
  const std::string& algorithm() const { return algorithm_; }

 private:
  struct Rank {
    MessageSocket socket;
    int number = -1;
    ResultWith<std::string> result;
  };

  Team(std::string name, std::vector<Process> processes)
      : name_(std::move(name)), processes_(std::move(processes)) {}
  absl::Status Gather(const MessageSocket& listener, size_t ranks);
  absl::Status Ask(const std::string& trial, Time deadline);
  // Reads from every rank up to its message with this tag.
  absl::Status Collect(Tag last, Time deadline);
  absl::StatusOr<Tag> Hear(Rank& rank);

  std::string name_;
  std::string algorithm_;
  std::vector<Process> processes_;
  std::vector<Rank> ranks_;
  bool failed_ = false;
};

}  // namespace weft::bench
