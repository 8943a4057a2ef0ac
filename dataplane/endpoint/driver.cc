#include "dataplane/endpoint/driver.h"

#include <absl/cleanup/cleanup.h>

#include <csignal>

namespace weft {
namespace {

using std::chrono::milliseconds;

// For a rank that never sleeps, and so is never woken by the controller's news.
constexpr Duration kControllerPeriod = milliseconds(20);
// The application wants its core.
constexpr Duration kBackgroundYield = std::chrono::microseconds(50);

// While calls are unfinished it looks this often at first, and less while the caller stays.
constexpr Duration kUrgentLook = std::chrono::microseconds(100),
                   kSlowestUrgentLook = milliseconds(1);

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

bool LockBy(Driver::Turn& turn, Time give_up) {
  if (give_up != kNever) return turn.try_lock_until(give_up);
  turn.lock();
  return true;
}

}  // namespace

Driver::Driver(Engine& engine, Seat& seat, Station& station, bool busy_poll,
               Duration take_over_after)
    : engine_(engine),
      seat_(seat),
      station_(station),
      endpoint_(station.endpoint()),
      idle_(busy_poll) {
  if (const std::optional<AgentLink::Keys> keys = std::exchange(seat.keys, std::nullopt)) {
    station_.SetKeys(keys->get());
    key_version_ = keys->version;
  }
  background_ = ThreadWithoutSignals([=, this] { TendInBackground(take_over_after); });
}

Driver::~Driver() {
  ++wanting_;
  stopping_ = true;
  rouse_.Signal();
  wake_.Signal();
  background_.join();
}

Driver::Turn Driver::TakeTurn(Time give_up) {
  Turn turn(turn_, std::try_to_lock);
  if (!turn) {
    ++wanting_;
    wake_.Signal();
    LockBy(turn, give_up);
    --wanting_;
  }
  return turn;
}

void Driver::DriveShared(Turn& turn, Time give_up, Done done) {
  while (true) {
    Drive(give_up, [&] { return done() || wanting_ > 0; });
    if (done() || Clock::now() >= give_up) return;
    if (!StepAside(turn, give_up)) return;
  }
}

bool Driver::StepAside(Turn& turn, Time give_up, Duration pause) {
  turn.unlock();
  std::this_thread::sleep_for(pause);
  while (wanting_ > 0 && Clock::now() < give_up) std::this_thread::yield();
  // Not by TakeTurn, or two threads that both wait would pass the turn back and forth.
  ++resuming_;
  wake_.Signal();
  const bool held = LockBy(turn, give_up);
  --resuming_;
  return held;
}

void Driver::Run(IdlePolicy& idle, Time give_up, Done done) {
  idle.Restart();
  while (true) {
    const Time now = Clock::now();
    if (idle.Stalled(now, endpoint_.config().nscc.base_rtt)) endpoint_.OnStall(now);
    const bool worked = engine_.RunOnce(now);
    if (now >= hear_controller_at_) {
      hear_controller_at_ = now + kControllerPeriod;
      HearController();
    }
    // Only when the port is drained: what has arrived beats news of a failure.
    if (!worked && !ends_.empty()) TellOfEnds();
    if (done() || now >= give_up) return;
    if (!idle.ShouldSleep(now, worked)) continue;
    wake_.Clear();
    if (done()) return;
    const Time deadline = std::min(engine_.NextDeadline(), give_up);
    const std::array<Port*, 1> ports = {seat_.port.get()};
    const bool called =
        sleeper_.Sleep(ports, {seat_.agent.fd(), wake_.fd()}, deadline, idle.idle_for(now));
    if (called || seat_.port->far_end_gone()) hear_controller_at_ = now;
    idle.OnWake(deadline);
  }
}

void Driver::HearController() {
  while (std::optional<AgentLink::Notice> notice = seat_.agent.Receive(Time())) {
    if (auto* end = std::get_if<AgentLink::End>(&*notice)) {
      ends_.push_back(std::move(*end));
    } else if (const auto* keys = std::get_if<AgentLink::Keys>(&*notice)) {
      station_.SetKeys(keys->get());
      seat_.agent.TellOfKeys(key_version_ = keys->version, false);
    } else {
      engine_.OnNotice(Clock::now(), *std::move(notice));
    }
  }
  if (station_.TakeRotationWish()) seat_.agent.TellOfKeys(key_version_, true);
  if (!std::exchange(link_gone_, seat_.port->far_end_gone()) && link_gone_) {
    engine_.OnLinkGone(
        absl::UnavailableError("the switch at " + seat_.attach.aggregator.ToString() + " died"));
  }
}

void Driver::SetUrgent(bool urgent) {
  if (urgent_.load(std::memory_order_relaxed) == urgent) return;
  urgent_ = urgent;
  if (urgent) rouse_.Signal();
}

void Driver::TellOfEnds() {
  for (const AgentLink::End& end : std::exchange(ends_, {})) engine_.OnEnd(end);
}

void Driver::TendInBackground(Duration period) {
  pthread_setname_np(pthread_self(), "weft-progress");
  IdlePolicy idle(false, kBackgroundYield);
  uint64_t calls_seen = 0;
  for (Duration look = kUrgentLook; !stopping_;) {
    pollfd roused{rouse_.fd(), POLLIN};
    SleepUntil(Clock::now() + (urgent_ ? look : period), {&roused, 1});
    look = roused.revents != 0 ? kUrgentLook : std::min(2 * look, kSlowestUrgentLook);
    if (roused.revents != 0) rouse_.Clear();
    const Turn turn(turn_, std::try_to_lock);
    if (!turn || left_ || std::exchange(calls_seen, calls_) != calls_) continue;
    look = kUrgentLook;
    endpoint_.OnStall(Clock::now());
    Run(idle, kNever, [&] { return wanting_ + resuming_ > 0; });
  }
}

void Driver::Leave(int64_t next_chunk, Done closed) {
  left_ = true;
  if (!closed()) Drive(Clock::now() + kCloseTimeout + 8 * endpoint_.config().nscc.base_rtt, closed);
  seat_.agent.Leave(next_chunk);
}

}  // namespace weft
