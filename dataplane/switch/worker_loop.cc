#include "dataplane/switch/worker_loop.h"

#include "dataplane/base/idle.h"
#include "dataplane/port/sleep.h"

namespace weft {

void WorkerLoop::Run() {
  IdlePolicy idle(busy_poll_);
  PortSleeper sleeper;
  while (!stopping_.load(std::memory_order_relaxed)) {
    if (command_.load(std::memory_order_relaxed) != nullptr) {
      // Moved here, since the caller's copy ends as soon as it has its answer.
      std::packaged_task<void(Worker&)> command = std::move(*command_.exchange(nullptr));
      command(worker_);
    }
    const Time now = Clock::now();
    if (idle.Stalled(now, worker_.transport().nscc.base_rtt)) worker_.OnStall(now);
    if (!idle.ShouldSleep(now, worker_.RunOnce(now))) continue;
    const Time deadline = worker_.NextDeadline();
    if (sleeper.Sleep(worker_.ports().polled(), {wake_.fd()}, deadline, idle.idle_for(now)))
      wake_.Clear();
    idle.OnWake(deadline);
  }
}

void WorkerLoop::Execute(std::function<void(Worker&)> command) {
  const std::lock_guard lock(callers_);
  std::packaged_task<void(Worker&)> task(std::move(command));
  std::future<void> done = task.get_future();
  command_.store(&task);
  wake_.Signal();
  done.get();
}

void WorkerLoop::Stop() {
  stopping_.store(true);
  wake_.Signal();
}

}  // namespace weft
