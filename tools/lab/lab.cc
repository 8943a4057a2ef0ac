#include "tools/lab/lab.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <sys/un.h>

#include "control/fabric/lab_file.h"
#include "dataplane/base/cpus.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/settings.h"
#include "tools/lab/host_networks.h"
#include "tools/lab/lab_directory.h"

namespace weft {
namespace {

constexpr uint32_t kLoopbackMembers = 65534;
constexpr size_t kMostSpineProcesses = 64;

// The switch's part of the CPU time of a large all-reduce, by LinkKind. Those of shm and udp are
// from profiles; that of veth is an estimate.
constexpr std::array<double, 3> kSwitchShare = {0.32, 0.45, 0.5};

// A random /16 of loopback, clear of 127.0.0.0/16. If two labs draw the same one, their endpoints
// take different UDP ports.
IpAddress LoopbackSwitchAddress() {
  return {static_cast<uint32_t>(127U << 24 | (1 + RandomSeed() % 254) << 16)};
}

Command ControllerCommand(const LabOptions& options, const std::filesystem::path& directory) {
  Command command{.argv = {"--socket=" + (directory / kControllerSocket).string(),
                           options.encrypt ? "--lab_pod=encrypted" : "--lab_pod=plaintext"}};
  if (options.lasting) command.argv.push_back("--state=" + (directory / kStateDirectory).string());
  if (!options.metrics.empty()) command.argv.push_back("--metrics=" + options.metrics);
  if (options.start_psn) command.argv.push_back(absl::StrCat("--start_psn=", *options.start_psn));
  return command;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Lab>> Lab::Start(const LabOptions& options,
                                                const std::filesystem::path& directory) {
  if ((directory / kControllerSocket).string().size() >= sizeof(sockaddr_un::sun_path)) {
    return absl::InvalidArgumentError("TMPDIR is too long for a socket's path; set a shorter one");
  }
  std::unique_ptr<Lab> lab(new Lab(options));
  if (options.controller) {
    lab->controller_ = *options.controller;
    lab->group_ = directory.filename();  // Other jobs share the fabric.
    WEFT_ASSIGN_OR_RETURN(lab->veth_.hosts, BorrowHostNetworks(DirectoryOf(lab->controller_)));
  } else {
    lab->group_ = kDefaultGroup;
    WEFT_ASSIGN_OR_RETURN(Topology topology, ResolveTopology(options));
    WEFT_RETURN_IF_ERROR(lab->StartDaemons(topology, directory));
    lab->topology_ = std::move(topology);
  }
  WEFT_ASSIGN_OR_RETURN(lab->operator_link_, OperatorLink::To(lab->controller_));
  return lab;
}

absl::Status Lab::StartDaemons(const Topology& topology, const std::filesystem::path& directory) {
  WEFT_RETURN_IF_ERROR(WriteFile(directory / kTopologyFile, ToYaml(topology)));
  const size_t mtu = topology.mtu.value_or(kLargestMtu);
  controller_ = ControllerIn(directory);

  // DPDK makes its run-time directory even when it puts nothing there.
  Command data{.argv = {"--controller=" + controller_, absl::StrCat("--mtu=", mtu),
                        "--lab=" + (directory / kTopologyFile).string(),
                        absl::StrCat("--seed=", options_.seed),
                        absl::StrCat("--busy_poll=", static_cast<int>(options_.busy_poll))},
               .environment = {{"RUNTIME_DIRECTORY", directory}}};
  if (options_.link == LinkKind::kVeth) {
    WEFT_ASSIGN_OR_RETURN(veth_,
                          VethNetwork::Create(static_cast<int>(topology.hosts), mtu, directory));
    data.argv.push_back("--address=" + VethNetwork::kSwitchAddress.ToString());
  } else {
    data.argv.push_back("--address=" + LoopbackSwitchAddress().ToString());
    data.argv.push_back(absl::StrCat("--member_addresses=", kLoopbackMembers));
  }
  if (options_.link == LinkKind::kShm) data.argv.emplace_back("--shm");
  if (!options_.one_host) {
    placement_ = CpuPlacement::Of(AllowedCpus(), options_.ranks,
                                  kSwitchShare[static_cast<size_t>(options_.link)], RandomSeed());
  }
  const auto with = [&](const std::string& socket, const std::vector<std::string>& flags) {
    Command command = data;
    command.argv.push_back("--socket=" + (directory / socket).string());
    command.argv.insert(command.argv.end(), flags.begin(), flags.end());
    return command;
  };
  std::vector<std::string> apart;
  if (options_.spine_processes) {
    for (const NodeId node : topology.Spines()) apart.push_back(topology.nodes[node]);
    if (apart.empty() || apart.size() > kMostSpineProcesses) {
      return absl::InvalidArgumentError(
          absl::StrCat("--spine-processes needs a lab with 1 to ", kMostSpineProcesses,
                       " switches that have no hosts, and this has ", apart.size()));
    }
  }
  Command main = with(kLinksSocket, {absl::StrCat("--cpu=", placement_.switch_cpu.value_or(-1)),
                                     "--interfaces=" + absl::StrJoin(veth_.switch_interfaces, ","),
                                     "--apart=" + absl::StrJoin(apart, ",")});
  main.network_capabilities = options_.link == LinkKind::kVeth;

  WEFT_RETURN_IF_ERROR(
      daemons_.Start(Daemons::kController, ControllerCommand(options_, directory)));
  WEFT_RETURN_IF_ERROR(daemons_.Start(Daemons::kSwitch, main));
  for (size_t i = 0; i < apart.size(); ++i) {
    WEFT_RETURN_IF_ERROR(daemons_.Start(
        Daemons::kSwitch, with(absl::StrCat(kLinksSocket, i), {"--node=" + apart[i]}), apart[i]));
  }
  if (!options_.lasting) daemons_.KeepSwitchesUp();
  return absl::OkStatus();
}

absl::StatusOr<Process> Lab::StartRank(std::vector<std::string> argv,
                                       std::optional<int> rank) const {
  Command command{.argv = std::move(argv),
                  .environment = {{"WEFT_CONTROLLER", controller_},
                                  {"WEFT_GROUP", group_},
                                  {"WEFT_JOB", group_},
                                  {"WEFT_RANK", rank ? absl::StrCat(*rank) : ""},
                                  {"WEFT_SIZE", absl::StrCat(options_.ranks)}},
                  .keep_stdin = rank.value_or(0) == 0};
  if (topology_) command.environment["WEFT_POD"] = command.environment["WEFT_TOKEN"] = "";
  if (options_.deadline) command.environment["WEFT_DEADLINE"] = Describe(*options_.deadline);
  if (options_.algo) command.environment["WEFT_ALGO"] = *options_.algo;
  if (options_.busy_poll) command.environment["WEFT_BUSY_POLL"] = "1";
  if (placement_.switch_cpu) {
    command.environment["WEFT_CALL_CPUS"] = absl::StrJoin(placement_.CpusOfRank(*rank), ",");
    command.environment["WEFT_LATENCY_CPUS"] =
        absl::StrJoin(placement_.CpusForLatency(options_.ranks), ",");
  }
  if (!veth_.hosts.empty()) {
    command.network_namespace = veth_.hosts[rank.value_or(0) % veth_.hosts.size()].get();
  }
  return Process::Start(command);
}

void Lab::ReportExit(int rank, const Process::Exit& exit) {
  // With no controller there is no group to form.
  OperatorLink::Exit report{.job = group_, .rank = rank, .how = exit.how, .failed = !exit.ok};
  if (const absl::StatusOr<Settings> theirs = SettingsFrom(std::getenv);
      !topology_ && theirs.ok()) {
    report.pod = theirs->pod;
    report.token = theirs->token;
  }
  operator_link_->ReportExit(report).IgnoreError();
}

}  // namespace weft
