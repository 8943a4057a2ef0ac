#include "tools/lab/daemons.h"

#include <absl/strings/str_cat.h>

#include <csignal>
#include <iostream>

#include "dataplane/base/idle.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr Duration kTimeToEnd = std::chrono::seconds(2);
// So that a switch that crashes as it starts takes no whole core.
constexpr Duration kRest = std::chrono::seconds(1);

}  // namespace

Daemons::~Daemons() {
  stop_.Signal();
  keeper_.joinable() ? keeper_.join() : EndAll();
}

void Daemons::EndAll() {
  for (; !daemons_.empty(); daemons_.pop_back()) {
    const std::optional<Process>& process = daemons_.back().process;
    if (!process) continue;
    for (const int signal : {SIGTERM, SIGKILL}) {
      process->Signal(signal);
      process->AwaitEnd(Clock::now() + kTimeToEnd);
    }
  }
}

absl::Status Daemons::Start(std::string_view program, Command command, const std::string& node) {
  const std::string name(program);
  WEFT_ASSIGN_OR_RETURN(const std::filesystem::path path, FindProgram(name));
  command.argv.insert(command.argv.begin(), path);
  command.capture_stdout = true;
  return Launch(daemons_.emplace_back(
      Daemon{program, node.empty() ? name : name + " " + node, std::move(command)}));
}

absl::Status Daemons::Launch(Daemon& daemon) {
  WEFT_ASSIGN_OR_RETURN(Process process, Process::Start(daemon.command));
  while (const std::optional<std::string> line = process.ReadLine()) {
    if (*line != "ready") continue;
    daemon.process = std::move(process);
    return absl::OkStatus();
  }
  return absl::InternalError(absl::StrCat(daemon.name, " ", process.Wait().how, " as it started"));
}

void Daemons::Watch(std::vector<pollfd>& watched) const {
  for (const Daemon& daemon : daemons_) {
    if (daemon.process) watched.push_back({daemon.process->fd(), POLLIN});
  }
}

void Daemons::Reap() {
  for (Daemon& daemon : daemons_) {
    if (!daemon.process || !daemon.process->ending()) continue;
    std::cerr << absl::StrCat("weft: ", daemon.name, " ", daemon.process->Wait().how, "\n");
    daemon.process.reset();
  }
}

absl::Status Daemons::Revive(std::string_view program) {
  for (Daemon& daemon : daemons_) {
    if (daemon.process || daemon.program != program) continue;
    std::cerr << absl::StrCat("weft: starting ", daemon.name, " again\n");
    WEFT_RETURN_IF_ERROR(Launch(daemon));
  }
  return absl::OkStatus();
}

void Daemons::KeepSwitchesUp() {
  keeper_ = std::thread([this] {
    while (Tend()) {
    }
    EndAll();  // Those that this thread has started would be killed at its end.
  });
}

bool Daemons::Tend() {
  std::vector<pollfd> watched = {{stop_.fd(), POLLIN}};
  Watch(watched);
  SleepUntil(kNever, watched);
  // Ctrl-C ends the daemons too, and then there is nothing to say.
  SleepUntil(Clock::now() + kRest, std::span(watched).first(1));
  if (watched[0].revents != 0) return false;
  Reap();
  if (absl::Status status = Revive(kSwitch); !status.ok()) {
    const std::lock_guard lock(mutex_);
    why_given_up_ = std::move(status);
    given_up_.Signal();
  }
  return true;
}

absl::Status Daemons::why_given_up() {
  const std::lock_guard lock(mutex_);
  return why_given_up_;
}

}  // namespace weft
