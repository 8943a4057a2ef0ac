#pragma once

#include <functional>

namespace weft {
namespace control {
class SwitchUsage;
}

// While it lives, the /weft/ commands of DPDK's telemetry socket answer from its source.
// Its destructor waits for a command that is under way. A process has at most one at a time.
class PublishedTelemetry {
 public:
  // DPDK's threads call it, one at a time.
  using Source = std::function<control::SwitchUsage()>;

  explicit PublishedTelemetry(Source source);
  PublishedTelemetry(const PublishedTelemetry&) = delete;
  PublishedTelemetry& operator=(const PublishedTelemetry&) = delete;
  ~PublishedTelemetry();
};

}  // namespace weft
