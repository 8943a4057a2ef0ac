#include "dataplane/endpoint/communicator.h"

#include <absl/cleanup/cleanup.h>

#include <csignal>

#include "dataplane/base/cpus.h"

namespace weft {
namespace {

using std::chrono::milliseconds;

// Well inside the time after which the switch would retransmit.
constexpr Duration kBackgroundPeriod = milliseconds(50);
// For a rank that never sleeps, and so is never woken by the controller's news.
constexpr Duration kControllerPeriod = milliseconds(20);
constexpr Duration kCloseTimeout = milliseconds(250);
// Below it, a call is over before a move to another core would pay.
constexpr size_t kConfineFromBytes = size_t{256} * 1024;

// The application's signals must go to its own threads.
template <typename Body>
std::thread ThreadWithoutSignals(Body body) {
  sigset_t all;
  sigset_t saved;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &saved, nullptr); };
  return std::thread(body);
}

}  // namespace

Communicator::Communicator(Seat seat, const Settings& settings)
    : seat_(std::move(seat)),
      host_(seat_.host, *seat_.port),
      call_cpus_(settings.call_cpus),
      idle_(settings.busy_poll),
      background_(ThreadWithoutSignals([this] { TendInBackground(); })) {}

Communicator::~Communicator() {
  Leave();
  stop_.Signal();
  background_.join();
}

absl::Status Communicator::Run(const Call& call) {
  const std::lock_guard lock(turn_);
  if (left_) return absl::AbortedError("this rank has left the group");
  Member& member = host_.member();
  if (!member.status().ok()) return member.status();
  ++calls_;
  std::optional<CpuConfinement> confinement;
  if (call.bytes() >= kConfineFromBytes) confinement.emplace(call_cpus_);
  member.Start(Clock::now(), call);
  Drive(kNever, [&] { return !member.busy(); });
  // The controller then frees the group's slots, and tells any rank that has not heard.
  if (!member.status().ok()) seat_.agent.Failed(member.status());
  return member.status();
}

template <typename Done>
void Communicator::Drive(Time give_up, Done done) {
  const std::array<Port*, 1> ports = {seat_.port.get()};
  idle_.Restart();
  for (Time now = Clock::now(); !done() && now < give_up; now = Clock::now()) {
    if (idle_.Stalled(now, host_.transport().nscc.base_rtt)) host_.OnStall(now);
    const bool worked = host_.RunOnce(now);
    // Only when the port is drained: a result that has arrived beats news of a failure.
    if (!worked && now >= hear_controller_at_) {
      hear_controller_at_ = now + kControllerPeriod;
      HearController();
    }
    if (done() || !idle_.ShouldSleep(now, worked)) continue;
    const Time deadline = std::min(host_.NextDeadline(), give_up);
    if (sleeper_.Sleep(ports, seat_.agent.fd(), deadline, idle_.idle_for(now))) {
      hear_controller_at_ = now;
    }
    idle_.OnWake(deadline);
  }
}

void Communicator::HearController() {
  while (const std::optional<AgentLink::Notice> notice = seat_.agent.Receive(Time())) {
    if (const auto* end = std::get_if<AgentLink::End>(&*notice)) {
      host_.member().End(end->from_chunk, end->cause);
    }
  }
}

void Communicator::TendInBackground() {
  pthread_setname_np(pthread_self(), "weft-progress");
  uint64_t calls_seen = 0;
  for (pollfd stop{stop_.fd(), POLLIN}; stop.revents == 0;) {
    SleepUntil(Clock::now() + kBackgroundPeriod, {&stop, 1});
    const std::unique_lock lock(turn_, std::try_to_lock);
    if (!lock || left_ || std::exchange(calls_seen, calls_) != calls_) continue;
    host_.OnStall(Clock::now());
    for (size_t turns = 0; turns < kMaxBurst && host_.RunOnce(Clock::now());) ++turns;
  }
}

void Communicator::Leave() {
  const std::unique_lock lock(turn_, kCloseTimeout);
  if (!lock || std::exchange(left_, true)) return;
  Member& member = host_.member();
  if (member.status().ok()) {
    const Time now = Clock::now();
    member.channel().Disconnect(now);
    Drive(now + kCloseTimeout, [&] { return member.channel().disconnected(); });
  }
  seat_.agent.Leave(member.next_chunk());
}

HostStats Communicator::Stats() {
  const std::lock_guard lock(turn_);
  return host_.Stats();
}

}  // namespace weft
