#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "dataplane/base/os.h"
#include "dataplane/switch/worker.h"

namespace weft {

// Polls a worker on one thread, and lets other threads run commands on it between turns.
class WorkerLoop {
 public:
  WorkerLoop(Worker& worker, bool busy_poll) : worker_(worker), busy_poll_(busy_poll) {}

  // Returns after Stop.
  void Run();

  // From any other thread. Returns once the worker has run it. Not after Stop.
  void Execute(std::function<void(Worker&)> command);
  // From any thread.
  void Stop();

 private:
  Worker& worker_;
  const bool busy_poll_;
  Event wake_;
  std::atomic<bool> stopping_ = false;
  std::mutex callers_;  // One command at a time; the worker never takes it.
  std::atomic<std::packaged_task<void(Worker&)>*> command_ = nullptr;
};

}  // namespace weft
