#include "tools/lab/warden.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "control/fabric/user_input.h"
#include "dataplane/base/daemon.h"
#include "dataplane/base/idle.h"
#include "dataplane/base/status.h"
#include "tools/lab/description.h"
#include "tools/lab/host_networks.h"
#include "tools/lab/lab.h"
#include "tools/lab/lab_directory.h"
#include "tools/lab/registry.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr Duration kTimeToEnd = std::chrono::seconds(6);  // More than ~Lab gives the daemons.
constexpr size_t kMostReportBytes = 16384;

// A status travels as its code in one byte, then its message.
absl::Status Report(const MessageSocket& caller, const absl::Status& status) {
  return caller.Send(static_cast<char>(status.code()) + std::string(status.message()));
}

absl::Status AwaitReport(const MessageSocket& warden) {
  const absl::StatusOr<MessageSocket::Message> report = warden.Receive();
  if (!report.ok()) return absl::InternalError("the lab died as it started");
  return {static_cast<absl::StatusCode>(report->text[0]), report->text.substr(1)};
}

// Lets go of the caller's terminal, directory and descriptors: `$(weft lab up)` waits for whoever
// holds its pipe. Returns a copy of `kept`.
FileDescriptor Detach(int kept) {
  setsid();
  prctl(PR_SET_NAME, "weft-lab");
  std::signal(SIGCHLD, SIG_DFL);
  PrepareDaemon();
  const int copy = fcntl(kept, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close_range(0, copy - 1, 0);
  close_range(copy + 1, UINT_MAX, 0);
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) open("/dev/null", O_RDWR);
  setenv("TMPDIR", TemporaryDirectory().c_str(), 1);  // It may have been relative.
  std::error_code ignored;
  fs::current_path("/", ignored);
  return FileDescriptor(copy);
}

class Warden {
 public:
  Warden(const Topology& lab, const LabOptions& options)
      : topology_(lab),
        options_{.ranks = 0,
                 .busy_poll = options.busy_poll,
                 .link = options.link,
                 .encrypt = options.encrypt,
                 .spine_processes = options.spine_processes,
                 .lasting = true,
                 .metrics = options.metrics,
                 .seed = options.seed,
                 .start_psn = options.start_psn,
                 .file = lab} {}

  absl::Status Run(const MessageSocket& caller) {
    if (const absl::Status started = Start(); !started.ok()) {
      const absl::Status failure = WithLog(started);
      Clear().IgnoreError();
      return Report(caller, failure);
    }
    // After a crash the files stay, for the log. If the caller has gone, nobody knows of the lab.
    if (Report(caller, absl::OkStatus()).ok()) WEFT_RETURN_IF_ERROR(Serve());
    return Clear();
  }

 private:
  absl::Status Claim() {
    WEFT_ASSIGN_OR_RETURN(const Registry registry, Registry::Lock());
    WEFT_ASSIGN_OR_RETURN(listener_, registry.Claim(topology_.name));
    directory_ = registry.PathOf(topology_.name);
    nlohmann::ordered_json summary = LabAsJson(topology_, options_.link);
    summary["description"] = DescribeLab(topology_, options_.link);
    return WriteFile(directory_ / kSummaryFile, summary.dump());
  }

  absl::Status Start() {
    WEFT_RETURN_IF_ERROR(Claim());
    const fs::path path = directory_ / kLogFile;
    const FileDescriptor log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!log || dup2(log.get(), STDERR_FILENO) < 0)
      return SystemError("cannot write " + path.string());
    WEFT_ASSIGN_OR_RETURN(restarts_, MessageSocket::Listen(directory_ / kRestartSocket));
    WEFT_ASSIGN_OR_RETURN(lab_, Lab::Start(options_, directory_));
    return absl::OkStatus();
  }

  // A daemon that cannot start says why on its standard error.
  absl::Status WithLog(const absl::Status& failure) const {
    if (!listener_) return failure;
    std::string log = ReadUpTo(directory_ / kLogFile, kMostReportBytes).value_or("");
    log.resize(std::min(log.find_last_not_of('\n') + 1, kMostReportBytes));
    return {failure.code(), absl::StrCat(failure.message(), log.empty() ? "" : "\n", log)};
  }

  // Until a signal, or with an error until the controller cannot start again.
  absl::Status Serve() const {
    const sigset_t signals = StopSignals();
    const FileDescriptor stop(signalfd(-1, &signals, SFD_CLOEXEC));
    if (!stop) return SystemError("cannot wait for signals");
    Daemons& daemons = lab_->daemons();
    while (true) {
      std::vector<pollfd> watched = {
          {stop.get(), POLLIN}, {restarts_->fd(), POLLIN}, {listener_->fd(), POLLIN}};
      daemons.Watch(watched);
      SleepUntil(kNever, watched);
      if (watched[0].revents != 0) return absl::OkStatus();
      daemons.Reap();
      WEFT_RETURN_IF_ERROR(daemons.Revive(Daemons::kController));
      if (watched[1].revents != 0) {
        if (const absl::StatusOr<MessageSocket> caller = restarts_->Accept(); caller.ok())
          Report(*caller, ReviveSwitches()).IgnoreError();
      }
      if (watched[2].revents == 0) continue;
      // Most callers only ask whether we are here, and have gone again.
      if (const absl::StatusOr<MessageSocket> job = listener_->Accept(); job.ok()) {
        LendHostNetworks(*job, lab_->host_networks()).IgnoreError();
      }
    }
  }

  absl::Status ReviveSwitches() const {
    Daemons& daemons = lab_->daemons();
    if (daemons.Revive(Daemons::kSwitch).ok()) return absl::OkStatus();
    // It may have been waiting for a controller that died meanwhile.
    daemons.Reap();
    absl::Status status = daemons.Revive(Daemons::kController);
    if (status.ok()) status = daemons.Revive(Daemons::kSwitch);
    if (status.ok()) return status;
    return {status.code(),
            absl::StrCat(status.message(), "; see ", (directory_ / kLogFile).string())};
  }

  absl::Status Clear() {
    lab_.reset();
    if (!listener_) return absl::OkStatus();  // The name is another lab's.
    WEFT_ASSIGN_OR_RETURN(const Registry registry, Registry::Lock());
    // A cleaner of /tmp may have taken our directory, and a new lab the name.
    if (registry.WardenOf(topology_.name) != getpid()) return absl::OkStatus();
    return registry.Remove(topology_.name);
  }

  const Topology topology_;
  const LabOptions options_;
  fs::path directory_;
  std::optional<MessageSocket> listener_;
  std::optional<MessageSocket> restarts_;
  std::unique_ptr<Lab> lab_;
};

// Readable once the warden has ended; empty if it has already.
absl::StatusOr<FileDescriptor> WatchWarden(const std::string& name) {
  WEFT_ASSIGN_OR_RETURN(const Registry registry, Registry::Lock());
  WEFT_RETURN_IF_ERROR(registry.Find(name).status());
  const std::optional<int> pid = registry.WardenOf(name);
  if (!pid) return FileDescriptor();
  FileDescriptor warden = WatchProcess(*pid);
  // Asked again, since in between the id could have passed to another process.
  return registry.WardenOf(name) == pid ? std::move(warden) : FileDescriptor();
}

void End(const FileDescriptor& warden) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    SignalProcess(warden, signal);
    SignalProcess(warden, SIGCONT);
    pollfd ended{warden.get(), POLLIN};
    SleepUntil(Clock::now() + kTimeToEnd, {&ended, 1});
    if (ended.revents != 0) return;
  }
}

}  // namespace

absl::Status BringUp(const Topology& lab, const LabOptions& options) {
  WEFT_ASSIGN_OR_RETURN(auto ends, MessageSocket::Pair());
  std::cout.flush();
  const pid_t pid = fork();
  if (pid < 0) return SystemError("cannot fork");
  if (pid == 0) {
    const MessageSocket caller(Detach(ends.second.fd()));
    const int status = ExitStatus("weft-lab", Warden(lab, options).Run(caller));
    _exit(status);
  }
  ends.second = MessageSocket(FileDescriptor());
  return AwaitReport(ends.first);
}

absl::Status RestartSwitches(const std::string& name) {
  fs::path socket;
  {
    WEFT_ASSIGN_OR_RETURN(const Registry registry, Registry::Lock());
    WEFT_ASSIGN_OR_RETURN(socket, registry.Find(name));
  }
  const absl::StatusOr<MessageSocket> warden = MessageSocket::Connect(socket / kRestartSocket);
  if (!warden.ok())
    return absl::UnavailableError("the lab " + name + " is dead; bring it up again");
  return AwaitReport(*warden);
}

absl::Status TakeDown(const std::string& name) {
  WEFT_ASSIGN_OR_RETURN(const FileDescriptor warden, WatchWarden(name));
  if (warden) End(warden);
  WEFT_ASSIGN_OR_RETURN(const Registry registry, Registry::Lock());
  if (!registry.WardenOf(name)) return registry.Remove(name);
  return absl::AbortedError("the lab " + name +
                            " is still up; take it down from where it was started");
}

}  // namespace weft
