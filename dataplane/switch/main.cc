#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <gflags/gflags.h>
#include <sys/prctl.h>

#include "build_config.h"
#include "control/fabric/lab_file.h"
#include "dataplane/base/daemon.h"
#include "dataplane/base/os.h"
#include "dataplane/base/status.h"
#include "dataplane/switch/switch.h"
#include "proto/sizes.h"

DEFINE_string(controller, "", "The controller, as unix:PATH or, with WEFT_CERTS set, as HOST:PORT");
DEFINE_string(address, "", "The switch's IPv4 address");
DEFINE_uint32(member_addresses, 0, "How many addresses after it the controller gives to members");
DEFINE_string(lab, "", "The lab file whose switches and links it is");
DEFINE_string(socket, "", "The path at which processes ask for captures and shared-memory links");
DEFINE_bool(shm, false, "Hosts attach by shared memory");
DEFINE_string(interfaces, "",
              "A kernel interface for each host, comma-separated, driven with af_packet");
DEFINE_string(apart, "", "Switches with no hosts, comma-separated, that other processes are");
DEFINE_string(node, "", "Be just this switch, which the main process has in its --apart");
DEFINE_uint32(mtu, 9000, "The largest IP packet of its links");
DEFINE_uint32(slots, 4096, "Aggregation slots, for all groups together");
DEFINE_uint32(buffers, 8192, "Packet buffers that groups can reserve");
DEFINE_uint64(seed, 0, "Seeds faults, entropy and PSNs; 0 for a random seed");
DEFINE_int32(cpu, -1, "The core to run on; -1 leaves that to the kernel");
DEFINE_bool(busy_poll, false, "Never yield or sleep");

namespace weft {
namespace {

absl::StatusOr<std::set<NodeId>> SpinesNamed(const Topology& topology, const std::string& names) {
  std::set<NodeId> nodes;
  for (const absl::string_view name : absl::StrSplit(names, ',', absl::SkipEmpty())) {
    const NodeId node = std::ranges::find(topology.nodes, name) - topology.nodes.begin();
    if (std::ranges::count(topology.Spines(), node) == 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("the lab has no switch \"", name, "\" that is without hosts"));
    }
    nodes.insert(node);
  }
  return nodes;
}

absl::Status RunFromFlags() {
  const std::optional<IpAddress> address = IpAddress::Parse(FLAGS_address);
  if (FLAGS_controller.empty() || FLAGS_lab.empty() || FLAGS_socket.empty()) {
    return absl::InvalidArgumentError("--controller, --lab and --socket are required");
  }
  if (!address) return absl::InvalidArgumentError("--address needs an IPv4 address");
  if (FLAGS_mtu < kSmallestMtu || FLAGS_mtu > kLargestMtu) {
    return absl::InvalidArgumentError("--mtu must be from 1112 to 9000");
  }
  WEFT_ASSIGN_OR_RETURN(const Topology topology, ReadLab(FLAGS_lab));
  const std::vector<std::string> interfaces =
      absl::StrSplit(FLAGS_interfaces, ',', absl::SkipEmpty());
  if (!interfaces.empty() && (FLAGS_shm || interfaces.size() != topology.hosts)) {
    return absl::InvalidArgumentError(
        "--interfaces names one for each host of the lab, and excludes --shm");
  }
  if (FLAGS_slots < 1 || FLAGS_slots > 65536 || FLAGS_buffers > 1048576) {
    return absl::InvalidArgumentError(
        "--slots must be from 1 to 65536, and --buffers at most 1048576");
  }
  WEFT_ASSIGN_OR_RETURN(const std::set<NodeId> apart, SpinesNamed(topology, FLAGS_apart));
  WEFT_ASSIGN_OR_RETURN(const std::set<NodeId> own, SpinesNamed(topology, FLAGS_node));
  if (own.size() > 1 || (!own.empty() && !(apart.empty() && interfaces.empty())))
    return absl::InvalidArgumentError(
        "--node names one switch, and excludes --apart and --interfaces");
  return RunSwitch({.controller = FLAGS_controller,
                    .address = *address,
                    .member_addresses = FLAGS_member_addresses,
                    .topology = topology,
                    .socket = FLAGS_socket,
                    .shm = FLAGS_shm,
                    .interfaces = interfaces,
                    .mtu = FLAGS_mtu,
                    .slots = FLAGS_slots,
                    .buffers = FLAGS_buffers,
                    .seed = FLAGS_seed != 0 ? FLAGS_seed : RandomSeed(),
                    .busy_poll = FLAGS_busy_poll,
                    .cpu = FLAGS_cpu >= 0 ? std::optional(FLAGS_cpu) : std::nullopt,
                    .apart = apart,
                    .node = own.empty() ? std::nullopt : std::optional(*own.begin())});
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  gflags::SetVersionString(WEFT_VERSION);
  gflags::SetUsageMessage(
      "forwards between the hosts of a lab, and reduces the collectives that the controller places "
      "on it.\n"
      "With neither --shm nor --interfaces it uses kernel UDP sockets.");
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  prctl(PR_SET_DUMPABLE, 0);  // Its memory is other people's tensors.
  weft::PrepareDaemon();
  return weft::ExitStatus("weft-switch", weft::RunFromFlags());
}
