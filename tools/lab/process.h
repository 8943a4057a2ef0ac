#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/os.h"
#include "dataplane/base/time.h"

namespace weft {

struct Command {
  std::vector<std::string> argv;  // argv[0] is looked up in PATH; no shell is involved.
  // Changes to our own environment. An empty value removes the variable.
  std::map<std::string, std::string> environment;
  int network_namespace = -1;
  int extra_fd = -1;  // Becomes descriptor 3.
  bool keep_stdin = false;
  bool capture_stdout = false;
  bool network_capabilities = false;  // Passes on what we may do in a namespace of our own.
};

// `process` is from WatchProcess, so it cannot have come to mean another.
void SignalProcess(const FileDescriptor& process, int signal);

// A child process. It is killed if the thread that started it ends.
class Process {
 public:
  struct Exit {
    bool ok = false;
    std::string how;  // "exited with status 1", "was killed by SIGSEGV".
  };

  static absl::StatusOr<Process> Start(const Command& command);
  // Returns the standard output of a command that succeeds.
  static absl::StatusOr<std::string> Run(Command command);

  // Readable once it has ended.
  int fd() const { return pidfd_.get(); }
  // True a while before that if the kernel takes long to close its sockets.
  bool ending() const;
  void AwaitEnd(Time give_up) const;
  Exit Wait() const;
  void Signal(int signal) const;
  // The next line of its captured output; empty at the end.
  std::optional<std::string> ReadLine() const;

 private:
  Process(pid_t pid, FileDescriptor output);

  pid_t pid_;
  FileDescriptor pidfd_;
  FileDescriptor output_;
};

}  // namespace weft
