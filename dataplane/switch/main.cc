#include <absl/strings/str_split.h>
#include <gflags/gflags.h>
#include <sys/prctl.h>

#include "build_config.h"
#include "dataplane/base/daemon.h"
#include "dataplane/base/os.h"
#include "dataplane/switch/switch.h"
#include "proto/sizes.h"

DEFINE_string(controller, "", "The controller, as unix:PATH");
DEFINE_string(address, "", "The switch's IPv4 address");
DEFINE_uint32(member_addresses, 0, "How many addresses after it the controller gives to members");
DEFINE_string(shm_socket, "", "Serve shared-memory links, which processes ask for at this path");
DEFINE_string(interfaces, "", "Drive these kernel interfaces, comma-separated, with af_packet");
DEFINE_uint32(mtu, 9000, "The largest IP packet of its links");
DEFINE_uint32(slots, 4096, "Aggregation slots, for all groups together");
DEFINE_uint32(buffers, 8192, "Packet buffers that groups can reserve");
DEFINE_double(loss, 0, "The share of UET frames to drop, from 0 to 1, in each direction");
DEFINE_uint64(seed, 0, "Seeds loss, entropy and PSNs; 0 for a random seed");
DEFINE_int32(cpu, -1, "The core to run on; -1 leaves that to the kernel");
DEFINE_bool(busy_poll, false, "Never yield or sleep");

namespace weft {
namespace {

absl::Status RunFromFlags() {
  const std::optional<IpAddress> address = IpAddress::Parse(FLAGS_address);
  if (FLAGS_controller.empty()) return absl::InvalidArgumentError("--controller is required");
  if (!address) return absl::InvalidArgumentError("--address needs an IPv4 address");
  if (PayloadFitting(FLAGS_mtu) == 0 || FLAGS_mtu > 9000) {
    return absl::InvalidArgumentError("--mtu must be from 1112 to 9000");
  }
  if (!(FLAGS_loss >= 0 && FLAGS_loss <= 1)) {
    return absl::InvalidArgumentError("--loss must be from 0 to 1");
  }
  if (!FLAGS_shm_socket.empty() && !FLAGS_interfaces.empty()) {
    return absl::InvalidArgumentError("give --shm_socket or --interfaces, not both");
  }
  if (FLAGS_slots < 1 || FLAGS_slots > 65536 || FLAGS_buffers > 1048576) {
    return absl::InvalidArgumentError(
        "--slots must be from 1 to 65536, and --buffers at most 1048576");
  }
  return RunSwitch({.controller = FLAGS_controller,
                    .address = *address,
                    .member_addresses = FLAGS_member_addresses,
                    .shm_socket = FLAGS_shm_socket,
                    .interfaces = absl::StrSplit(FLAGS_interfaces, ',', absl::SkipEmpty()),
                    .mtu = FLAGS_mtu,
                    .slots = FLAGS_slots,
                    .buffers = FLAGS_buffers,
                    .loss = FLAGS_loss,
                    .seed = FLAGS_seed != 0 ? FLAGS_seed : RandomSeed(),
                    .busy_poll = FLAGS_busy_poll,
                    .cpu = FLAGS_cpu >= 0 ? std::optional(FLAGS_cpu) : std::nullopt});
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  gflags::SetVersionString(WEFT_VERSION);
  gflags::SetUsageMessage(
      "reduces the collectives that the controller places on it.\n"
      "With neither --shm_socket nor --interfaces it uses kernel UDP sockets.");
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  prctl(PR_SET_DUMPABLE, 0);  // Its memory is other people's tensors.
  weft::PrepareDaemon();
  return weft::ExitStatus("weft-switch", weft::RunFromFlags());
}
