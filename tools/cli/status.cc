#include "tools/cli/status.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include <iostream>

#include "control/agent/json.h"
#include "control/agent/operator_link.h"
#include "control/fabric/quantities.h"
#include "dataplane/base/status.h"
#include "proto/management.pb.h"
#include "tools/cli/pods.h"

namespace weft {
namespace {

void PrintHops(const control::SwitchUsage& usage) {
  const auto idle = [](const control::HopUsage& hop) { return hop.frames() + hop.drops() == 0; };
  const ptrdiff_t idle_hops = std::ranges::count_if(usage.hops(), idle);
  std::cout << absl::StrFormat("  links: %d; %d of their directions have carried nothing\n",
                               usage.hops_size() / 2, idle_hops);
  if (idle_hops == usage.hops_size()) return;
  std::cout << absl::StrFormat("  %-20s  %10s  %12s  %14s  %9s  %9s  %9s  %13s\n", "out of port",
                               "rate", "frames", "wire bytes", "marks", "trims", "drops",
                               "deepest queue");
  for (const control::HopUsage& hop : usage.hops()) {
    if (idle(hop)) continue;
    std::cout << absl::StrFormat("  %-20s  %10s  %12d  %14d  %9d  %9d  %9d  %13d\n", hop.from(),
                                 DescribeRate(hop.bits_per_second()), hop.frames(),
                                 hop.wire_bytes(), hop.marks(), hop.trims(), hop.drops(),
                                 hop.deepest_queue_bytes());
  }
}

void Print(const control::FabricStatus::Switch& node) {
  std::cout << absl::StrFormat("switch %s\n  reserved: %d of %d slots, %d of %d buffers\n",
                               node.node().empty() ? node.address() : node.node(),
                               node.slots_reserved(), node.slots(), node.buffers_reserved(),
                               node.buffers());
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
  if (node.node().empty()) PrintHops(usage);
}

void Print(const control::FabricStatus::Group& group) {
  // A name is somebody's text, and must not steer the terminal.
  std::cout << absl::StrFormat("group \"%s\": %s, %d of %d ranks, in the pod %s",
                               absl::Utf8SafeCEscape(group.name()), group.state(), group.members(),
                               group.size(), group.pod());
  if (group.window() > 0) {
    std::cout << absl::StrFormat(", a window of %d chunks of %d B", group.window(),
                                 group.chunk_bytes());
  }
  std::cout << "\n";
  if (group.algorithm().empty()) return;
  std::cout << absl::StrFormat("  algorithm: %s (%s); stripes: %d; moves: %d\n", group.algorithm(),
                               group.reason(), group.stripes(), group.moves());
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
  for (const std::string& name : status.dead_switches())
    std::cout << "switch " << name << " is dead\n";
  control::Pods pods;
  *pods.mutable_pods() = status.pods();
  PrintPodTable(pods, std::cout);
  for (const auto& group : status.groups()) Print(group);
  return absl::OkStatus();
}

absl::StatusOr<std::string> SwitchSocketOf(const std::string& controller) {
  WEFT_ASSIGN_OR_RETURN(const auto link, OperatorLink::To(controller));
  WEFT_ASSIGN_OR_RETURN(const control::FabricStatus status, link->GetStatus());
  if (status.switches().empty()) return absl::UnavailableError("the fabric has no switch");
  return status.switches(0).socket();
}

}  // namespace weft
