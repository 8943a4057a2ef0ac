#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <string>

#include "tools/inspect/captured_frame.h"

namespace weft {

// Hands over each frame of a pcap or pcapng file or pipe; "-" is standard input. Returns at its
// end, or on one of StopSignals, which it blocks for good so that the caller can finish its output.
// `before_read` runs whenever the input in hand is used up: the moment to flush.
absl::Status ReadCapture(const std::string& path,
                         absl::FunctionRef<void(const CapturedFrame&)> on_frame,
                         absl::FunctionRef<absl::Status()> before_read);

}  // namespace weft
