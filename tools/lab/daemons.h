#pragma once

#include <poll.h>

#include <mutex>
#include <thread>

#include "tools/lab/process.h"

namespace weft {

// A lab's controller and switch processes. They end with it, the last started first.
class Daemons {
 public:
  static constexpr std::string_view kController = "weft-controller", kSwitch = "weft-switch";

  ~Daemons();

  // Returns once it is ready. `node` tells it from others of that program.
  absl::Status Start(std::string_view program, Command command, const std::string& node = "");

  // Adds a descriptor for each that runs, readable once it has ended.
  void Watch(std::vector<pollfd>& watched) const;
  // Says on the standard error which have ended.
  void Reap();
  // Starts again those of that program that Reap has found.
  absl::Status Revive(std::string_view program);

  // From now on a thread does those three for the switches, and nobody else may.
  void KeepSwitchesUp();
  // Readable if it could not.
  const Event& given_up() const { return given_up_; }
  absl::Status why_given_up();

 private:
  struct Daemon {
    std::string_view program;
    std::string name;
    Command command;
    std::optional<Process> process;
  };

  static absl::Status Launch(Daemon& daemon);
  // False once it is to stop.
  bool Tend();
  void EndAll();

  std::vector<Daemon> daemons_;
  Event stop_;
  Event given_up_;
  std::mutex mutex_;
  absl::Status why_given_up_;
  std::thread keeper_;
};

}  // namespace weft
