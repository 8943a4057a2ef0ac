#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "dataplane/base/idle.h"
#include "dataplane/endpoint/join.h"
#include "dataplane/endpoint/station.h"
#include "dataplane/port/sleep.h"

namespace weft {

// Runs a data path. A calling thread does so during its call. Once no call has come for a while, a
// background thread does, until the next. Whoever holds a Turn owns the data path and the seat.
class Driver {
 public:
  class Engine {
   public:
    // Returns whether any frame moved.
    virtual bool RunOnce(Time now) = 0;
    virtual Time NextDeadline() const = 0;
    virtual void OnEnd(const AgentLink::End& end) = 0;
    // Its shared-memory link has died.
    virtual void OnLinkGone(const absl::Status& cause) = 0;
    // One that is neither an end nor keys. It may replace the seat's port.
    virtual void OnNotice(Time /*now*/, AgentLink::Notice /*notice*/) {}

   protected:
    ~Engine() = default;
  };
  using Turn = std::unique_lock<std::timed_mutex>;
  using Done = absl::FunctionRef<bool()>;

  static constexpr Duration kCloseTimeout = std::chrono::milliseconds(250);

  // Its thread starts at once, so it must be its owner's last member.
  Driver(Engine& engine, Seat& seat, Station& station, bool busy_poll, Duration take_over_after);
  ~Driver();

  // Not held if `give_up` came first.
  Turn TakeTurn(Time give_up = kNever);

  // Makes at least one turn of the data path, and more until `done` or `give_up`.
  void Drive(Time give_up, Done done) {
    ++calls_;
    Run(idle_, give_up, done);
  }
  // The same, but it lets other threads make their calls meanwhile. At `give_up` one of them may
  // still have the turn.
  void DriveShared(Turn& turn, Time give_up, Done done);

  // Lets the threads that wait for the turn have it, for at least `pause`. False if `give_up` came
  // before it was ours again.
  bool StepAside(Turn& turn, Time give_up, Duration pause = {});

  // While it is set, the background thread takes over as soon as the caller has gone.
  void SetUrgent(bool urgent);

  // For the engine, which hears of it once the port is drained.
  void QueueEnd(AgentLink::End end) { ends_.push_back(std::move(end)); }

  // Gives the connections a moment to close, then tells the controller. The data path stops.
  void Leave(int64_t next_chunk, Done closed);
  bool left() const { return left_; }

 private:
  void Run(IdlePolicy& idle, Time give_up, Done done);
  void HearController();
  void TellOfEnds();
  void TendInBackground(Duration period);

  Engine& engine_;
  Seat& seat_;
  Station& station_;
  Endpoint& endpoint_;
  IdlePolicy idle_;
  PortSleeper sleeper_;
  Time hear_controller_at_;
  uint64_t key_version_ = 0;
  std::vector<AgentLink::End> ends_;  // Heard, but not yet acted on.
  bool left_ = false;
  bool link_gone_ = false;

  std::timed_mutex turn_;
  std::atomic<int> wanting_ = 0;   // Threads that wait for the turn.
  std::atomic<int> resuming_ = 0;  // Those that wait to go on waiting.
  uint64_t calls_ =
      0;  // Those that drove it. A caller that only reads must not hold off the thread.
  Event wake_;
  std::atomic<bool> urgent_ = false;
  std::atomic<bool> stopping_ = false;
  Event rouse_;  // For the background thread, between its turns.
  std::thread background_;
};

}  // namespace weft
