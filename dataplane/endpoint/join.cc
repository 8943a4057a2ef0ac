#include "dataplane/endpoint/join.h"

#include <absl/strings/str_cat.h>

#include "dataplane/base/heap_pool.h"
#include "dataplane/port/shm_port.h"
#include "dataplane/port/udp_port.h"

namespace weft {
namespace {

// The controller enforces the deadline, and names who is missing. This is for when it is silent.
constexpr Duration kControllerGrace = std::chrono::seconds(10);

template <typename Expected>
absl::StatusOr<Expected> Await(AgentLink& agent, const Settings& settings) {
  std::optional<AgentLink::Notice> notice =
      agent.Receive(Clock::now() + settings.deadline + kControllerGrace);
  if (!notice)
    return absl::DeadlineExceededError("no word from the controller at " + settings.controller);
  if (auto* expected = std::get_if<Expected>(&*notice)) return std::move(*expected);
  if (const auto* end = std::get_if<AgentLink::End>(&*notice)) return end->cause;
  return absl::InternalError("the controller spoke out of turn");
}

absl::Status OpenPort(const AgentLink::Attach& attach, Seat& seat) {
  if (!attach.shm_socket.empty() && attach.ip) {
    WEFT_ASSIGN_OR_RETURN(seat.port,
                          ShmPort::Attach(attach.shm_socket, *attach.ip, "", attach.mtu));
    seat.transport = TransportConfig::For(attach.profile, {*attach.ip}, attach.mtu);
    return absl::OkStatus();
  }
  WEFT_ASSIGN_OR_RETURN(const KernelRoute route, RouteTo(attach.aggregator.ip));
  WEFT_ASSIGN_OR_RETURN(seat.pool, HeapPool::Create(UdpPort::kBuffersKept + kMaxBurst));
  WEFT_ASSIGN_OR_RETURN(
      std::unique_ptr<UdpPort> port,
      UdpPort::Open(attach.ip.value_or(route.source), std::min(attach.mtu, route.mtu), *seat.pool));
  if (attach.profile.relayed) port->RelayThrough(attach.aggregator);
  seat.transport = TransportConfig::For(attach.profile, port->address(), port->traits().mtu);
  seat.transport.source_ports = port->traits().source_ports;
  seat.port = std::move(port);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Seat> JoinGroup(const Settings& settings, const Membership& membership) {
  if (membership.rank < 0 || membership.rank >= membership.size) {
    return absl::InvalidArgumentError(
        absl::StrCat("a group of ", membership.size, " has no rank ", membership.rank));
  }
  WEFT_ASSIGN_OR_RETURN(AgentLink agent, AgentLink::Start(settings.controller));
  Seat seat{.agent = std::move(agent)};
  seat.agent.Join(membership, settings);
  WEFT_ASSIGN_OR_RETURN(const auto attach, Await<AgentLink::Attach>(seat.agent, settings));
  if (absl::Status status = OpenPort(attach, seat); !status.ok()) {
    seat.agent.Failed(absl::AbortedError(
        absl::StrCat("rank ", membership.rank, " could not attach: ", status.message())));
    return status;
  }
  seat.agent.Ready(seat.transport.address, seat.port->traits());
  WEFT_ASSIGN_OR_RETURN(auto formed, Await<AgentLink::Formed>(seat.agent, settings));
  seat.lab_switch = attach.aggregator;
  seat.transport.seed = RandomSeed();
  seat.plan = formed.plan;
  seat.rank = membership.rank;
  seat.peers = std::move(formed.peers);
  seat.group_mtu = formed.least_mtu;
  return seat;
}

}  // namespace weft
