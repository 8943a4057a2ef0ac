#include "tools/lab/veth_network.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "dataplane/base/status.h"
#include "proto/profile.h"
#include "tools/lab/lab_directory.h"
#include "tools/lab/process.h"

namespace weft {
namespace {

// The user keeps their own ids, so that their program sees no difference.
absl::Status EnterUserNamespace() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(CLONE_NEWUSER) != 0) {
    return SystemError("--link veth needs root or a user namespace, and cannot make one");
  }
  WEFT_RETURN_IF_ERROR(WriteFile("/proc/self/setgroups", "deny"));
  WEFT_RETURN_IF_ERROR(WriteFile("/proc/self/uid_map", absl::Substitute("$0 $0 1", user)));
  return WriteFile("/proc/self/gid_map", absl::Substitute("$0 $0 1", group));
}

absl::StatusOr<FileDescriptor> EnterNewNetwork() {
  if (unshare(CLONE_NEWNET) != 0) {
    WEFT_RETURN_IF_ERROR(EnterUserNamespace());
    if (unshare(CLONE_NEWNET) != 0) return SystemError("cannot make a network namespace");
  }
  FileDescriptor network(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
  if (!network) return SystemError("cannot open a network namespace");
  return network;
}

std::string MacText(const MacAddress& mac) {
  return absl::StrJoin(mac, ":", [](std::string* text, uint8_t byte) {
    absl::StrAppend(text, absl::Hex(byte, absl::kZeroPad2));
  });
}

absl::Status RunIp(const std::string& commands, const std::filesystem::path& scratch,
                   const FileDescriptor& inside, const FileDescriptor& descriptor3) {
  const std::filesystem::path file = scratch / "ip-commands";
  WEFT_RETURN_IF_ERROR(WriteFile(file, commands));
  return Process::Run({.argv = {"ip", "-batch", file},
                       .network_namespace = inside.get(),
                       .extra_fd = descriptor3.get(),
                       .network_capabilities = true})
      .status();
}

}  // namespace

absl::StatusOr<VethNetwork> VethNetwork::Create(int hosts, size_t mtu,
                                                const std::filesystem::path& scratch) {
  VethNetwork network;
  for (int host = 0; host < hosts; ++host) {
    WEFT_ASSIGN_OR_RETURN(network.hosts.emplace_back(), EnterNewNetwork());
  }
  WEFT_ASSIGN_OR_RETURN(const FileDescriptor switch_network, EnterNewNetwork());

  std::string switch_commands = absl::Substitute("link set lo mtu $0 up\n", mtu);
  for (int host = 0; host < hosts; ++host) {
    const std::string interface = absl::StrCat("port", host);
    const IpAddress address{kSwitchAddress.value + 1 + host};
    // A veth would hand a whole GSO run to the switch as one frame; a cable never does.
    const std::string commands = absl::Substitute(
        "link add eth0 address $3 mtu $0 gso_max_segs 1 "
        "type veth peer name $1 mtu $0 netns /proc/self/fd/3\n"
        "address add $2/24 dev eth0\n"
        "link set eth0 addrgenmode none\nlink set eth0 up\nlink set lo up\n"
        "route add $4/10 via $5\n",
        mtu, interface, address.ToString(), MacText(VirtualMac(address)),
        AddressPlan::kFirstSite.ToString(), kSwitchAddress.ToString());
    WEFT_RETURN_IF_ERROR(RunIp(commands, scratch, network.hosts[host], switch_network));
    absl::SubstituteAndAppend(&switch_commands, "link set $0 addrgenmode none\nlink set $0 up\n",
                              interface);
    network.switch_interfaces.push_back(interface);
  }
  WEFT_RETURN_IF_ERROR(RunIp(switch_commands, scratch, switch_network, switch_network));
  return network;
}

}  // namespace weft
