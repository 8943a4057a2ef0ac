#include "dataplane/endpoint/communicator.h"

#include "dataplane/base/cpus.h"

namespace weft {
namespace {

// Well inside the time after which the switch would retransmit.
constexpr Duration kTakeOverAfter = std::chrono::milliseconds(50);
// Below it, a call is over before a move to another core would pay.
constexpr size_t kConfineFromBytes = size_t{256} * 1024;

}  // namespace

Communicator::Communicator(Seat seat, const Settings& settings)
    : seat_(std::move(seat)),
      host_({seat_.transport, seat_.plan, seat_.rank, seat_.lab_switch}, *seat_.port),
      call_cpus_(settings.call_cpus),
      driver_(*this, seat_, host_.station(), settings.busy_poll, kTakeOverAfter) {}

absl::Status Communicator::Run(const Call& call) {
  const Driver::Turn turn = driver_.TakeTurn();
  if (driver_.left()) return absl::AbortedError("this rank has left the group");
  Member& member = host_.member();
  if (!member.status().ok()) return member.status();
  std::optional<CpuConfinement> confinement;
  if (call.bytes() >= kConfineFromBytes) confinement.emplace(call_cpus_);
  member.Start(Clock::now(), call);
  driver_.Drive(kNever, [&] { return !member.busy(); });
  // The controller then frees the group's slots, and tells any rank that has not heard.
  if (!member.status().ok()) seat_.agent.Failed(member.status());
  return member.status();
}

void Communicator::Leave() {
  const Driver::Turn turn = driver_.TakeTurn(Clock::now() + Driver::kCloseTimeout);
  if (!turn || driver_.left()) return;
  Member& member = host_.member();
  if (member.status().ok()) member.channel().Disconnect(Clock::now());
  driver_.Leave(member.next_chunk(),
                [&] { return !member.status().ok() || member.channel().disconnected(); });
}

StationStats Communicator::Stats() {
  const Driver::Turn turn = driver_.TakeTurn();
  return host_.station().Stats();
}

}  // namespace weft
