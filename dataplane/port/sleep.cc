#include "dataplane/port/sleep.h"

#include <algorithm>

#include "dataplane/base/idle.h"

namespace weft {
namespace {

constexpr Duration kLongestNap = std::chrono::milliseconds(2);

}  // namespace

bool PortSleeper::Sleep(std::span<Port* const> ports, std::initializer_list<int> other_fds,
                        Time deadline, Duration idle_for) {
  const Time now = Clock::now();
  descriptors_.clear();
  for (Port* port : ports) {
    if (!port->PrepareToSleep()) deadline = now;
    if (port->traits().must_poll) {
      deadline = std::min(deadline, now + std::min(idle_for / 16, kLongestNap));
    }
    descriptors_.push_back({.fd = port->wake_fd(), .events = POLLIN});
  }
  for (const int fd : other_fds) descriptors_.push_back({.fd = fd, .events = POLLIN});
  SleepUntil(deadline, descriptors_);
  for (size_t i = 0; i < ports.size(); ++i) ports[i]->OnWake(descriptors_[i].revents != 0);
  return std::ranges::any_of(std::span(descriptors_).subspan(ports.size()),
                             [](const pollfd& other) { return other.revents != 0; });
}

}  // namespace weft
