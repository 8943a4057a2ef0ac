#pragma once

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
  Team(Team&&) = default;
  ~Team();

  // By rank.
  absl::StatusOr<std::vector<RankResult>> Run(const Trial& trial, Time deadline);

  const std::string& name() const { return name_; }
  const std::string& algorithm() const { return algorithm_; }

 private:
  struct Rank {
    MessageSocket socket;
    int number = -1;
    RankResult result;
  };

  Team(std::string name, std::vector<Process> processes)
      : name_(std::move(name)), processes_(std::move(processes)) {}
  absl::Status Gather(const MessageSocket& listener, size_t ranks);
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
