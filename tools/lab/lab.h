#pragma once

#include <memory>

#include "control/agent/operator_link.h"
#include "dataplane/base/time.h"
#include "tools/lab/placement.h"
#include "tools/lab/process.h"
#include "tools/lab/veth_network.h"

namespace weft {

enum class LinkKind { kShm, kUdp, kVeth };
inline constexpr std::array<const char*, 3> kLinkNames = {"shm", "udp", "veth"};

struct LabOptions {
  int ranks = 4;
  std::optional<Duration> deadline;
  bool busy_poll = false;
  bool one_host = false;  // All ranks will start in the place of rank 0.

  // Set to join this fabric. If not, the rest shape a throw-away one.
  std::optional<std::string> controller;
  LinkKind link = LinkKind::kShm;
  size_t mtu = 9000;
  double loss = 0;
  uint64_t seed = 0;
  std::optional<uint32_t> start_psn;
};

// The fabric that one job runs on.
class Lab {
 public:
  // Sockets go in `directory`. The process must have one thread.
  static absl::StatusOr<std::unique_ptr<Lab>> Start(const LabOptions& options,
                                                    const std::filesystem::path& directory);
  ~Lab();

  // Starts a program as one rank or, with no rank, as the launcher of all of them.
  absl::StatusOr<Process> StartRank(std::vector<std::string> argv, std::optional<int> rank) const;
  // Lets no group wait for this rank to join.
  void ReportExit(int rank, const Process::Exit& exit);

  // Null if the lab has joined a running fabric.
  const Process* own_switch() const { return daemons_.empty() ? nullptr : &daemons_.back(); }

 private:
  explicit Lab(LabOptions options) : options_(std::move(options)) {}
  absl::Status StartDaemons(const std::filesystem::path& directory);
  absl::Status StartDaemon(const std::string& name, Command command);

  const LabOptions options_;
  std::string controller_;
  std::string group_;
  VethNetwork veth_;
  Placement placement_;
  std::vector<Process> daemons_;
  std::unique_ptr<OperatorLink> operator_link_;
};

}  // namespace weft
