#include "dataplane/endpoint/join.h"

#include <absl/strings/str_cat.h>

#include "dataplane/base/heap_pool.h"
#include "dataplane/port/shm_port.h"
#include "dataplane/port/udp_port.h"

namespace weft {
namespace {

// The controller enforces the deadline, and names who is missing. This is for when it is silent.
constexpr Duration kControllerGrace = std::chrono::seconds(10);

// Returns an Attach or a Formed.
absl::StatusOr<AgentLink::Notice> Await(Seat& seat, const Settings& settings) {
  const Time give_up = Clock::now() + settings.deadline + kControllerGrace;
  while (std::optional<AgentLink::Notice> notice = seat.agent.Receive(give_up)) {
    if (const auto* end = std::get_if<AgentLink::End>(&*notice)) return end->cause;
    auto* keys = std::get_if<AgentLink::Keys>(&*notice);
    if (keys == nullptr) return *std::move(notice);
    seat.keys = std::move(*keys);
    seat.agent.TellOfKeys(seat.keys->version, false);
  }
  return absl::DeadlineExceededError("no word from the controller at " + settings.controller);
}

absl::Status OpenPort(const AgentLink::Attach& attach, Seat& seat) {
  const size_t sealing_bytes = attach.sdi != 0 ? kTssExtraBytes : 0;
  if (!attach.shm_socket.empty() && attach.ip) {
    WEFT_ASSIGN_OR_RETURN(seat.port, AttachByMemory(attach, ShmPort::kAttachTimeout));
    seat.transport = TransportConfig::For(attach.profile, {*attach.ip}, attach.mtu - sealing_bytes);
    return absl::OkStatus();
  }
  WEFT_ASSIGN_OR_RETURN(const KernelRoute route, RouteTo(attach.aggregator.ip));
  WEFT_ASSIGN_OR_RETURN(seat.pool, HeapPool::Create(UdpPort::kBuffersKept + kMaxBurst));
  WEFT_ASSIGN_OR_RETURN(
      std::unique_ptr<UdpPort> port,
      UdpPort::Open(attach.ip.value_or(route.source), std::min(attach.mtu, route.mtu), *seat.pool));
  if (attach.profile.relayed) port->RelayThrough(attach.aggregator);
  seat.transport =
      TransportConfig::For(attach.profile, port->address(), port->traits().mtu - sealing_bytes);
  seat.transport.source_ports = port->traits().source_ports;
  seat.port = std::move(port);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Port>> AttachByMemory(const AgentLink::Attach& attach,
                                                     Duration timeout) {
  return ShmPort::Attach(attach.shm_socket, *attach.ip, attach.ticket, attach.mtu, timeout);
}

absl::StatusOr<Seat> JoinGroup(const Settings& settings, const Membership& membership) {
  if (membership.rank < 0 || membership.rank >= membership.size) {
    return absl::InvalidArgumentError(
        absl::StrCat("a group of ", membership.size, " has no rank ", membership.rank));
  }
  WEFT_ASSIGN_OR_RETURN(AgentLink agent, AgentLink::Start(settings.controller));
  Seat seat{.agent = std::move(agent)};
  seat.agent.Join(membership, settings);
  // Ports that the controller turns down stay open, so that the next is another.
  std::vector<std::pair<std::unique_ptr<BufferPool>, std::unique_ptr<Port>>> turned_down;
  WEFT_ASSIGN_OR_RETURN(AgentLink::Notice notice, Await(seat, settings));
  while (const auto* attach = std::get_if<AgentLink::Attach>(&notice)) {
    turned_down.emplace_back(std::move(seat.pool), std::move(seat.port));
    if (absl::Status status = OpenPort(*attach, seat); !status.ok()) {
      seat.agent.Failed(absl::AbortedError(
          absl::StrCat("rank ", membership.rank, " could not attach: ", status.message())));
      return status;
    }
    seat.agent.Ready(seat.transport.address, seat.port->traits());
    seat.attach = *attach;
    seat.transport.sdi = attach->sdi;
    seat.transport.incarnation = attach->incarnation;
    WEFT_ASSIGN_OR_RETURN(notice, Await(seat, settings));
  }
  if (!seat.port || !std::holds_alternative<AgentLink::Formed>(notice))
    return absl::InternalError("the controller spoke out of turn");
  auto& formed = std::get<AgentLink::Formed>(notice);
  seat.transport.seed = RandomSeed();
  seat.plan = formed.plan;
  seat.rank = membership.rank;
  seat.reason = formed.reason;
  seat.group_mtu = formed.least_mtu;
  return seat;
}

}  // namespace weft
