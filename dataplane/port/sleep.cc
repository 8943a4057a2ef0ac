#include "dataplane/port/sleep.h"

#include <algorithm>

#include "dataplane/base/idle.h"

namespace weft {
namespace {

constexpr Duration kLongestNap = std::chrono::milliseconds(2);

}  // namespace

bool PortSleeper::Sleep(std::span<Port* const> ports, int other_fd, Time deadline,
                        Duration idle_for) {
  const Time now = Clock::now();
  descriptors_.clear();
  for (Port* port : ports) {
    if (!port->PrepareToSleep()) deadline = now;
    if (port->traits().must_poll) {
      deadline = std::min(deadline, now + std::min(idle_for / 16, kLongestNap));
    }
    descriptors_.push_back({.fd = port->wake_fd(), .events = POLLIN});
  }
  descriptors_.push_back({.fd = other_fd, .events = POLLIN});
  SleepUntil(deadline, descriptors_);
  for (size_t i = 0; i < ports.size(); ++i) ports[i]->OnWake(descriptors_[i].revents != 0);
  return descriptors_.back().revents != 0;
}

}  // namespace weft
