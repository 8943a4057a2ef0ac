#include "tools/inspect/output.h"

#include <unistd.h>

#include <cerrno>

#include "dataplane/base/os.h"

namespace weft {

absl::Status Drain(std::string& pending, int fd, const std::string& what) {
  absl::Status status;
  for (size_t done = 0; done < pending.size() && status.ok();) {
    const ssize_t written = write(fd, pending.data() + done, pending.size() - done);
    if (written >= 0) {
      done += written;
    } else if (errno != EINTR) {
      status = SystemError("cannot write " + what);
    }
  }
  pending.clear();
  return status;
}

}  // namespace weft
