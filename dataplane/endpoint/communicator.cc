#include "dataplane/endpoint/communicator.h"

#include <absl/strings/str_cat.h>

#include "dataplane/base/cpus.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

// Well inside the time after which the switch would retransmit.
constexpr Duration kTakeOverAfter = std::chrono::milliseconds(50);
// Below it, a call is over before a move to another core would pay.
constexpr size_t kConfineFromBytes = size_t{256} * 1024;
// How long a rank that is leaving waits for the others to finish its last call: as a rule, and if
// they cannot do so without it.
constexpr Duration kLinger = std::chrono::seconds(1), kLongestLinger = std::chrono::seconds(30);
constexpr Duration kTimeToAttach = std::chrono::milliseconds(500);
constexpr Duration kTimeToWake = std::chrono::microseconds(50);
constexpr const char* kUnfinished = "left the group with calls unfinished";

}  // namespace

Communicator::Communicator(Seat seat, const Settings& settings)
    : seat_(std::move(seat)),
      host_({seat_.transport, seat_.plan, seat_.rank}, *seat_.port),
      call_cpus_(settings.call_cpus),
      on_hosts_(seat_.plan.on_hosts()),
      driver_(*this, seat_, host_.station(), settings.busy_poll, kTakeOverAfter) {}

absl::Status Communicator::Run(const Call& call) {
  Driver::Turn turn = driver_.TakeTurn();
  WEFT_ASSIGN_OR_RETURN(const uint64_t number, Enqueue(call));
  return Await(turn, number);
}

absl::StatusOr<uint64_t> Communicator::Start(const Call& call) {
  const Driver::Turn turn = driver_.TakeTurn();
  WEFT_ASSIGN_OR_RETURN(const uint64_t number, Enqueue(call));
  driver_.Drive(Time(), [] { return true; });
  HandOver();
  return number;
}

absl::Status Communicator::Wait(uint64_t call) {
  Driver::Turn turn = driver_.TakeTurn();
  return Await(turn, call);
}

std::optional<absl::Status> Communicator::Test(uint64_t call) {
  const Driver::Turn turn = driver_.TakeTurn();
  if (!OutcomeOf(call)) driver_.Drive(Time(), [] { return true; });
  HandOver();
  return OutcomeOf(call);
}

absl::StatusOr<uint64_t> Communicator::Enqueue(const Call& call) {
  if (driver_.left()) return absl::AbortedError("this rank has left the group");
  WEFT_RETURN_IF_ERROR(host_.member().status());
  return host_.member().Start(Clock::now(), call);
}

absl::Status Communicator::Await(Driver::Turn& turn, uint64_t call) {
  if (std::optional<absl::Status> outcome = OutcomeOf(call)) {
    if (!driver_.left()) driver_.Drive(Time(), [] { return true; });  // It may have just failed.
    return *outcome;
  }
  const Member& member = host_.member();
  std::optional<CpuConfinement> confinement;
  if (member.bytes_in_call() >= kConfineFromBytes) confinement.emplace(call_cpus_);
  awaited_.push_back(call);
  const auto any_finished = [&] {
    return member.calls_finished() >= std::ranges::min(awaited_) || !member.busy();
  };
  for (driver_.DriveShared(turn, kNever, any_finished); !OutcomeOf(call);
       driver_.DriveShared(turn, kNever, any_finished)) {
    driver_.StepAside(turn, kNever, kTimeToWake);  // It was another thread's.
  }
  awaited_.erase(std::ranges::find(awaited_, call));
  HandOver();
  return *OutcomeOf(call);
}

std::optional<absl::Status> Communicator::OutcomeOf(uint64_t call) {
  const Member& member = host_.member();
  if (call == 0 || call > member.calls_started())
    return absl::InvalidArgumentError(absl::StrCat("this communicator has made no call ", call));
  if (call <= member.calls_finished()) return absl::OkStatus();
  return member.busy() ? std::nullopt : std::optional(member.status());
}

bool Communicator::RunOnce(Time now) {
  if (now >= resume_at_) Resume(now);
  const bool worked = host_.RunOnce(now);
  if (host_.has_reports()) Report();
  return worked;
}

void Communicator::Report() {
  for (const GroupReport& report : host_.TakeReports()) seat_.agent.Tell(report);
}

void Communicator::OnEnd(const AgentLink::End& end) {
  host_.OnEnd(end);
  released_ |= !end.rank;
  closing_heard_ = true;
  Report();
}

// The controller will say the same, if it is there.
void Communicator::OnLinkGone(const absl::Status& cause) { host_.member().OnNoWay(cause); }

void Communicator::OnNotice(Time now, AgentLink::Notice notice) {
  released_ |= std::holds_alternative<AgentLink::Release>(notice);
  if (const auto* halt = std::get_if<AgentLink::Halt>(&notice)) {
    host_.OnHalt(halt->round, halt->cause);
    seat_.reason = absl::StrCat("it is waiting, after ", halt->cause.message());
    resume_at_ = kNever;
  } else if (auto* formed = std::get_if<AgentLink::Formed>(&notice)) {
    formed->attach_again |= next_place_ && next_place_->attach_again;
    next_place_ = std::move(*formed);
    Resume(now);
  }
  Report();
}

void Communicator::Resume(Time now) {
  resume_at_ = kNever;
  if (!seat_.attach.shm_socket.empty() &&
      (next_place_->attach_again || seat_.port->far_end_gone())) {
    if (const absl::Status status = AttachAgain(); !status.ok()) {
      resume_at_ = Clock::now() + kTimeToAttach;
      return host_.member().OnNoWay(status);
    }
  }
  AgentLink::Formed formed = *std::exchange(next_place_, std::nullopt);
  on_hosts_ = formed.plan.on_hosts();
  seat_.reason = std::move(formed.reason);
  ++moves_;
  host_.OnPlan(now, std::move(formed.plan));
}

absl::Status Communicator::AttachAgain() {
  absl::StatusOr<std::unique_ptr<Port>> port = AttachByMemory(seat_.attach, kTimeToAttach);
  if (!port.ok()) {
    return absl::UnavailableError(absl::StrCat("the switch at ", seat_.attach.aggregator.ToString(),
                                               " could not be reached: ", port.status().message()));
  }
  host_.station().UsePort(**port);
  seat_.port = *std::move(port);
  return absl::OkStatus();
}

void Communicator::Abort() {
  const Driver::Turn turn = driver_.TakeTurn();
  host_.Abort("aborted the group");
  if (!driver_.left()) Report();
}

Communicator::~Communicator() {
  Driver::Turn turn = driver_.TakeTurn();
  if (host_.member().busy()) host_.Abort(kUnfinished);
  while (!awaited_.empty()) driver_.StepAside(turn, kNever, kTimeToWake);
  Leave();
}

void Communicator::LeaveAtExit() {
  const Driver::Turn turn = driver_.TakeTurn(Clock::now() + Driver::kCloseTimeout);
  if (turn && awaited_.empty()) Leave();
}

void Communicator::Leave() {
  if (driver_.left()) return;
  driver_.SetUrgent(false);
  Member& member = host_.member();
  if (member.busy()) host_.Abort(kUnfinished);
  if (member.status().ok()) Linger();
  Report();
  if (member.status().ok()) member.Disconnect(Clock::now());
  driver_.Leave(member.next_chunk(), [&] {
    return !member.status().ok() || seat_.port->far_end_gone() || member.disconnected();
  });
}

void Communicator::Linger() {
  const Member& member = host_.member();
  host_.Close();
  const Time latest = Clock::now() + std::min(kLongestLinger, plan().deadline + kLinger);
  for (uint64_t moves = moves_; !released_ && Clock::now() < latest; moves = moves_) {
    driver_.Drive(Clock::now() + kLinger, [&] { return released_; });
    const bool needed =
        member.halted() || moves != moves_ || (host_.serves_others() && closing_heard_);
    if (!needed) return;
  }
}

StationStats Communicator::Stats() {
  const Driver::Turn turn = driver_.TakeTurn();
  return host_.station().Stats();
}

Communicator::Whereabouts Communicator::Where() {
  const Driver::Turn turn = driver_.TakeTurn();
  return {seat_.reason, host_.member().plan().roots.size(), moves_};
}

}  // namespace weft
