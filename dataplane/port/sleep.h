#pragma once

#include <poll.h>

#include <vector>

#include "dataplane/base/time.h"
#include "dataplane/port/port.h"

namespace weft {

// Sleeps until a port has a frame, one of `other_fds` is readable, or `deadline`. Ports that cannot
// wake it get short naps, which lengthen with the time already spent idle.
class PortSleeper {
 public:
  // Returns whether one of `other_fds` is readable.
  bool Sleep(std::span<Port* const> ports, std::initializer_list<int> other_fds, Time deadline,
             Duration idle_for);

 private:
  std::vector<pollfd> descriptors_;
};

}  // namespace weft
