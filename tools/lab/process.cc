#include "tools/lab/process.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include <array>
#include <csignal>
#include <system_error>

#include "dataplane/base/idle.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr int kExtraFd = 3;

struct Pipe {
  FileDescriptor read;
  FileDescriptor write;
};

absl::StatusOr<Pipe> MakePipe() {
  std::array<int, 2> fds{};
  if (pipe2(fds.data(), O_CLOEXEC) != 0) return SystemError("cannot make a pipe");
  return Pipe{FileDescriptor(fds[0]), FileDescriptor(fds[1])};
}

std::vector<std::string> EnvironmentOf(const Command& command) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!command.environment.contains(variable.substr(0, variable.find('=')))) {
      variables.push_back(variable);
    }
  }
  for (const auto& [name, value] : command.environment) {
    if (!value.empty()) variables.push_back(absl::StrCat(name, "=", value));
  }
  return variables;
}

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Only ambient capabilities survive exec for a user other than root.
bool KeepNetworkCapabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  sets[0].inheritable |= CAP_TO_MASK(CAP_NET_ADMIN) | CAP_TO_MASK(CAP_NET_RAW);
  return syscall(SYS_capset, &header, sets.data()) == 0 &&
         prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_ADMIN, 0, 0) == 0 &&
         prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_RAW, 0, 0) == 0;
}

// Runs between fork and exec in a process with threads, so it makes only system calls.
bool PrepareChild(const Command& command, int output) {
  return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
         (command.network_namespace < 0 || setns(command.network_namespace, CLONE_NEWNET) == 0) &&
         (!command.network_capabilities || KeepNetworkCapabilities()) &&
         (command.keep_stdin || dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0) &&
         (!command.capture_stdout || dup2(output, STDOUT_FILENO) >= 0) &&
         (command.extra_fd < 0 ||
          (dup2(command.extra_fd, kExtraFd) >= 0 && fcntl(kExtraFd, F_SETFD, 0) == 0));
}

}  // namespace

void SignalProcess(const FileDescriptor& process, int signal) {
  syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
}

absl::StatusOr<Process> Process::Start(const Command& command) {
  const std::vector<std::string> environment = EnvironmentOf(command);
  const std::vector<char*> argv = Pointers(command.argv);
  const std::vector<char*> envp = Pointers(environment);
  WEFT_ASSIGN_OR_RETURN(Pipe output, MakePipe());
  WEFT_ASSIGN_OR_RETURN(Pipe failure, MakePipe());

  const pid_t pid = fork();
  if (pid < 0) return SystemError("cannot start " + command.argv[0]);
  if (pid == 0) {
    if (PrepareChild(command, output.write.get())) execvpe(argv[0], argv.data(), envp.data());
    const int error = errno;
    _exit(write(failure.write.get(), &error, sizeof error) < 0 ? 126 : 127);
  }
  failure.write = FileDescriptor();
  Process process(pid, command.capture_stdout ? std::move(output.read) : FileDescriptor());
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(failure.read.get(), &error, sizeof error)) == 0) return process;
  process.Wait();
  return absl::NotFoundError(
      absl::StrCat("cannot start ", command.argv[0], ": ", std::generic_category().message(error)));
}

absl::StatusOr<std::string> Process::Run(Command command) {
  command.capture_stdout = true;
  WEFT_ASSIGN_OR_RETURN(const Process process, Start(command));
  std::string output;
  while (const std::optional<std::string> line = process.ReadLine())
    absl::StrAppend(&output, *line, "\n");
  const Exit exit = process.Wait();
  if (!exit.ok) return absl::InternalError(absl::StrCat(command.argv[0], " ", exit.how));
  return output;
}

Process::Process(pid_t pid, FileDescriptor output)
    : pid_(pid), pidfd_(WatchProcess(pid)), output_(std::move(output)) {}

bool Process::ending() const {
  // The command line goes with the process's memory.
  return std::ifstream(absl::StrCat("/proc/", pid_, "/cmdline")).peek() == EOF;
}

void Process::AwaitEnd(Time give_up) const {
  pollfd ended{fd(), POLLIN};
  SleepUntil(give_up, {&ended, 1});
}

Process::Exit Process::Wait() const {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  if (WIFEXITED(status)) {
    return {WEXITSTATUS(status) == 0, absl::StrCat("exited with status ", WEXITSTATUS(status))};
  }
  const char* name = sigabbrev_np(WTERMSIG(status));
  return {false, name != nullptr ? absl::StrCat("was killed by SIG", name)
                                 : absl::StrCat("was killed by signal ", WTERMSIG(status))};
}

void Process::Signal(int signal) const { SignalProcess(pidfd_, signal); }

std::optional<std::string> Process::ReadLine() const {
  std::string line;
  for (char next = 0; TEMP_FAILURE_RETRY(read(output_.get(), &next, 1)) == 1; line += next) {
    if (next == '\n') return line;
  }
  return std::nullopt;
}

}  // namespace weft
