#include "tools/cli/status.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include <iostream>

#include "control/agent/json.h"
#include "control/agent/operator_link.h"
#include "dataplane/base/status.h"
#include "proto/control.pb.h"

namespace weft {
namespace {

void Print(const control::FabricStatus::Switch& node) {
  std::cout << absl::StrFormat("switch %s\n  reserved: %d of %d slots, %d of %d buffers\n",
                               node.address(), node.slots_reserved(), node.slots(),
                               node.buffers_reserved(), node.buffers());
  if (!node.has_usage()) {
    std::cout << "  it does not answer\n";
    return;
  }
  const control::SwitchUsage& usage = node.usage();
  std::cout << absl::StrFormat(
      "  in use: %d slots, %d buffers, %d connections, %d ports\n"
      "  chunks reduced: %d; retransmissions: %d\n",
      usage.slots_in_use(), usage.buffers_in_use(), usage.connections(), usage.ports(),
      usage.chunks_reduced(), usage.retransmissions());
  for (const auto& [reason, count] :
       std::map<std::string, uint64_t>(usage.drops().begin(), usage.drops().end())) {
    std::cout << "  dropped, " << reason << ": " << count << "\n";
  }
}

void Print(const control::FabricStatus::Group& group) {
  // A name is somebody's text, and must not steer the terminal.
  std::cout << absl::StrFormat("group \"%s\": %s, %d of %d ranks",
                               absl::Utf8SafeCEscape(group.name()), group.state(), group.members(),
                               group.size());
  if (group.window() > 0) {
    std::cout << absl::StrFormat(", a window of %d chunks of %d B", group.window(),
                                 group.chunk_bytes());
  }
  std::cout << "\n";
}

}  // namespace

absl::Status PrintStatus(const std::string& controller, bool json) {
  WEFT_ASSIGN_OR_RETURN(const auto link, OperatorLink::To(controller));
  WEFT_ASSIGN_OR_RETURN(const control::FabricStatus status, link->GetStatus());
  if (json) {
    std::cout << ToJson(status) << "\n";
    return absl::OkStatus();
  }
  if (status.switches().empty()) std::cout << "no switch\n";
  for (const auto& node : status.switches()) Print(node);
  for (const auto& group : status.groups()) Print(group);
  return absl::OkStatus();
}

}  // namespace weft
