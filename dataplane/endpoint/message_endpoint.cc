#include "dataplane/endpoint/message_endpoint.h"

#include "dataplane/base/cpus.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/messages/checks.h"
#include "dataplane/endpoint/results.h"

namespace weft {
namespace {

// A peer's write waits for this, or twice this, when the caller has just left.
constexpr Duration kTakeOverAfter = std::chrono::milliseconds(10);

Messenger::Config MessengerOf(const Seat& seat, bool admits_any_job) {
  const auto payload_bytes = static_cast<uint32_t>(
      Messenger::PayloadFor(seat.group_mtu, seat.transport.fabric.congestion));
  return {{seat.plan.job_id, payload_bytes, admits_any_job},
          seat.plan.deadline,
          RandomSeed(),
          seat.plan.members};
}

}  // namespace

MessageEndpoint::MessageEndpoint(Seat seat, const Settings& settings, bool admits_any_job)
    : seat_(std::move(seat)),
      host_(seat_.transport, MessengerOf(seat_, admits_any_job), *seat_.port),
      cores_(settings.call_cpus, settings.latency_cpus),
      driver_(*this, seat_, host_.station(), settings.busy_poll, kTakeOverAfter) {}

absl::StatusOr<uint64_t> MessageEndpoint::Register(MutableBytes memory, uint32_t flags) {
  const Driver::Turn turn = driver_.TakeTurn();
  if (driver_.left()) return absl::InvalidArgumentError("the endpoint is closed");
  return host_.messenger().Register(memory, flags);
}

absl::Status MessageEndpoint::Deregister(uint64_t key) {
  const Driver::Turn turn = driver_.TakeTurn();
  return host_.messenger().Deregister(key);
}

absl::Status MessageEndpoint::Post(const weft_request& request) {
  WEFT_RETURN_IF_ERROR(CheckRequest(request, payload_bytes()));
  const AddressPlan& plan = seat_.transport.fabric.plan;
  if (request.peer != WEFT_ANY_PEER && !plan.Contains(FromHandle(request.peer).ip)) {
    return absl::InvalidArgumentError(FromHandle(request.peer).ToString() +
                                      " is not an address of this fabric");
  }
  const Driver::Turn turn = driver_.TakeTurn();
  if (!host_.messenger().HasRoomFor(request)) {
    return absl::OutOfRangeError("too many requests are unfinished; poll, then post again");
  }
  host_.messenger().Post(request);
  const bool has_work = host_.messenger().NextDeadline() == Time();
  if (has_work && (request.flags & WEFT_MORE) == 0) host_.Flush(Clock::now());
  return absl::OkStatus();
}

size_t MessageEndpoint::Poll(std::span<weft_completion> completions, Time give_up) {
  // Another thread gives the turn up at once, unless it is off its core.
  Driver::Turn turn = driver_.TakeTurn();
  Messenger& messenger = host_.messenger();
  const auto done = [&] { return messenger.has_completions() || driver_.left(); };
  if (!driver_.left()) driver_.DriveShared(turn, give_up, done);
  if (!turn) return 0;
  const size_t count = messenger.TakeCompletions(completions);
  if (cores_.OnPoll(count, host_.station().bytes_moved())) NudgeTo(cores_.Choose(Clock::now()));
  return count;
}

void MessageEndpoint::OnEnd(const AgentLink::End& end) {
  Messenger& messenger = host_.messenger();
  const std::string cause(end.cause.message());
  const weft_result result = ResultOf(end.cause);
  if (!end.rank || *end.rank >= seat_.plan.members.size()) {
    fabric_gone_ = true;
    return messenger.OnFabricGone(result, cause);
  }
  // A restarted controller tells of them all again.
  if (!departed_.insert(*end.rank).second) return;
  messenger.OnGone(ToHandle(seat_.plan.members[*end.rank]), result, cause);
  // A receive from anyone may have been meant for that rank. Strangers can still send to a server.
  const bool all_gone = departed_.size() + 1 == seat_.plan.members.size() &&
                        !messenger.config().target.admits_any_job;
  if (end.died || all_gone) messenger.OnGone(WEFT_ANY_PEER, result, cause);
}

void MessageEndpoint::Leave() {
  const Driver::Turn turn = driver_.TakeTurn();
  if (driver_.left()) return;
  host_.messenger().Close(Clock::now());
  driver_.Leave(0, [&] { return fabric_gone_ || host_.station().endpoint().disconnected(); });
}

StationStats MessageEndpoint::Stats() {
  const Driver::Turn turn = driver_.TakeTurn();
  return host_.station().Stats();
}

}  // namespace weft
