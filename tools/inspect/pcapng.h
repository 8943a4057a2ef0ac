#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <string>
#include <string_view>

#include "proto/bytes.h"

namespace weft {

// Writes the frames of one Ethernet interface as pcapng. It never seeks, so a pipe will do.
// Blocks gather in memory until Flush, which the owner calls after each batch of frames.
class PcapngWriter {
 public:
  using WallTime = std::chrono::sys_time<std::chrono::nanoseconds>;
  enum class Direction : uint8_t { kIn = 1, kOut = 2 };  // As in epb_flags.

  // Borrows `fd`, which must block. A `snap_bytes` of 0 is no limit.
  PcapngWriter(int fd, std::string_view interface_name, uint32_t snap_bytes);

  // `head` is the start of a frame of `frame_bytes`. What exceeds the snap length is left out.
  void Add(WallTime time, Direction direction, Bytes head, size_t frame_bytes);
  absl::Status Flush();
  // Ends the capture with the count of frames that it missed, and flushes.
  absl::Status Finish(WallTime time, uint64_t dropped_frames);

 private:
  int fd_;
  uint32_t snap_bytes_;
  std::string pending_;
};

}  // namespace weft
