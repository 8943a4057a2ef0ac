#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>

#include "dataplane/base/time.h"
#include "dataplane/port/capture_record.h"

namespace weft {

struct CaptureOptions {
  std::string socket;  // The switch's.
  CaptureRequest request;
  std::string file = "-";
  uint64_t most_frames = UINT64_MAX;
  std::optional<Duration> duration;
};

// Writes pcapng until a limit, a stop signal, or the end of the lab or of the pipe. The
// caller has blocked StopSignals in every thread.
absl::Status Capture(const CaptureOptions& options);

}  // namespace weft
