#pragma once

#include <memory>

#include "control/agent/operator_link.h"
#include "tools/lab/daemons.h"
#include "tools/lab/lab_options.h"
#include "tools/lab/placement.h"
#include "tools/lab/process.h"
#include "tools/lab/veth_network.h"

namespace weft {

// The fabric that one job runs on.
class Lab {
 public:
  // Sockets go in `directory`. The process must have one thread.
  static absl::StatusOr<std::unique_ptr<Lab>> Start(const LabOptions& options,
                                                    const std::filesystem::path& directory);

  // Starts a program as one rank or, with no rank, as the launcher of all of them.
  absl::StatusOr<Process> StartRank(std::vector<std::string> argv, std::optional<int> rank) const;
  // Lets no group wait for this rank to join.
  void ReportExit(int rank, const Process::Exit& exit);

  OperatorLink& operator_link() { return *operator_link_; }

  // Null if the lab has joined a running fabric.
  const Topology* topology() const { return topology_ ? &*topology_ : nullptr; }
  Daemons& daemons() { return daemons_; }

  // The hosts' network namespaces, on veth.
  const std::vector<FileDescriptor>& host_networks() const { return veth_.hosts; }

 private:
  explicit Lab(LabOptions options) : options_(std::move(options)) {}
  absl::Status StartDaemons(const Topology& topology, const std::filesystem::path& directory);

  const LabOptions options_;
  std::optional<Topology> topology_;
  std::string controller_;
  std::string group_;
  VethNetwork veth_;
  CpuPlacement placement_;
  Daemons daemons_;
  std::unique_ptr<OperatorLink> operator_link_;
};

}  // namespace weft
