#include "tools/lab/keeper.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>
#include <thread>

#include "dataplane/base/daemon.h"
#include "dataplane/base/os.h"
#include "dataplane/base/time.h"
#include "tools/lab/lab_directory.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr Duration kTimeToEnd = std::chrono::seconds(2);

std::set<pid_t> Children() {
  std::set<pid_t> children;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
    pid_t pid = 0;
    std::string stat;
    if (!absl::SimpleAtoi(entry.path().filename().string(), &pid) ||
        !std::getline(std::ifstream(entry.path() / "stat"), stat, '\0')) {
      continue;
    }
    char state = 0;
    pid_t parent = 0;
    std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> parent;
    if (parent == getpid()) children.insert(pid);
  }
  return children;
}

// We are a subreaper, so the children of each process that ends become ours.
void CleanUp(const fs::path& directory, const std::set<pid_t>& spared) {
  const Time insist_at = Clock::now() + kTimeToEnd;
  std::set<pid_t> asked;
  while (true) {
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    std::set<pid_t> children = Children();
    for (const pid_t child : spared) children.erase(child);
    if (children.empty()) break;
    for (const pid_t child : children) {
      if (Clock::now() >= insist_at) {
        kill(child, SIGKILL);
      } else if (asked.insert(child).second) {
        kill(child, SIGTERM);
        kill(child, SIGCONT);
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  std::error_code ignored;
  fs::remove_all(directory, ignored);
}

struct Ending {
  int exit_status = 1;
  int signal = 0;  // That ended the child, or that came to us first.
};

// On a signal, `child` gets `stop_signal`.
Ending Await(pid_t child, const sigset_t& signals, int stop_signal) {
  int interrupted_by = 0;
  while (true) {
    int status = 0;
    for (pid_t reaped = 0; (reaped = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (reaped != child) continue;
      if (interrupted_by != 0) return {.signal = interrupted_by};
      return WIFEXITED(status) ? Ending{WEXITSTATUS(status)} : Ending{.signal = WTERMSIG(status)};
    }
    int signal = 0;
    sigwait(&signals, &signal);
    if (signal == SIGCHLD) continue;
    interrupted_by = signal;
    kill(child, stop_signal);
  }
}

// Ends the way the child did, so that a shell sees an interruption as one.
int Imitate(Ending ending) {
  if (ending.signal == 0) return ending.exit_status;
  sigset_t none;
  sigemptyset(&none);
  std::signal(ending.signal, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  raise(ending.signal);
  return 128 + ending.signal;
}

// Forks a child that gets `orphan_signal` if we die. In the child it returns 0.
pid_t ForkWatched(int orphan_signal) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid == 0 && (prctl(PR_SET_PDEATHSIG, orphan_signal) != 0 || getppid() != parent)) _exit(1);
  return pid;
}

int Keep(const fs::path& directory, const sigset_t& signals, const std::function<int()>& body) {
  const pid_t callers_group = getpgrp();
  setpgid(0, 0);
  prctl(PR_SET_NAME, "lab-keeper");  // Out of reach of `pkill -9 weft`.
  if (mkdir(directory.c_str(), S_IRWXU) != 0) {
    return ExitStatus("weft", SystemError("cannot make " + directory.string()));
  }
  const pid_t child = ForkWatched(SIGKILL);
  if (child == 0) {
    setpgid(0, callers_group);
    prctl(PR_SET_NAME, "weft");
    return body();
  }
  const Ending ending = child > 0 ? Await(child, signals, SIGKILL)
                                  : Ending{ExitStatus("weft", SystemError("cannot fork"))};
  CleanUp(directory, {});
  return Imitate(ending);
}

}  // namespace

int RunKept(const std::function<int(const fs::path& directory)>& body) {
  const fs::path directory =
      TemporaryDirectory() / absl::StrCat("weft-", absl::Hex(RandomSeed() >> 16));
  sigset_t signals = StopSignals();
  sigaddset(&signals, SIGCHLD);
  // Such as the `tee` of `weft run ... > >(tee log)`.
  const std::set<pid_t> inherited = Children();
  sigset_t original;
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, &original);
  std::cout.flush();

  const pid_t keeper = ForkWatched(SIGTERM);
  if (keeper < 0) return ExitStatus("weft", SystemError("cannot fork"));
  if (keeper == 0) {
    const int status = Keep(directory, signals, [&] {
      sigprocmask(SIG_SETMASK, &original, nullptr);
      return body(directory);
    });
    std::cout.flush();
    _exit(status);
  }
  const Ending ending = Await(keeper, signals, SIGTERM);
  std::error_code ignored;
  if (fs::exists(directory, ignored)) CleanUp(directory, inherited);  // The keeper did not live to.
  return Imitate(ending);
}

}  // namespace weft
