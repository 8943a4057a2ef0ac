#pragma once

#include <absl/status/statusor.h>

#include <map>

#include "dataplane/forwarding/forwarder.h"
#include "dataplane/port/capture_record.h"
#include "dataplane/port/port.h"

namespace weft {

// "leaf0:spine1": the port that a hop leaves by.
std::string PortNameOf(const Topology& topology, HopId hop);

// Copies the frames that cross a port, either way, to the processes that have asked for them. One
// that does not keep up loses frames, and holds up nothing.
class Captures {
 public:
  explicit Captures(Forwarder& forwarder);

  // The hop that leaves a host, or NODE:PORT.
  absl::StatusOr<HopId> Find(const std::string& port) const;
  uint32_t Add(HopId outbound, uint32_t snap_bytes, std::unique_ptr<Port> link);
  void Remove(uint32_t id);

  // Tells of drops that no later frame has.
  void Flush(Time now) {
    for (auto& [id, capture] : captures_) {
      if (capture.told < capture.dropped) Send(capture, {now.time_since_epoch().count()}, {});
    }
  }
  bool has_untold_drops() const;

 private:
  struct Capture {
    HopId outbound = 0;
    size_t snap_bytes = 0;
    std::unique_ptr<Port> link;
    uint64_t dropped = 0;
    uint64_t told = 0;
  };

  void OnFrame(Time now, HopId hop, Envelope envelope, const Forwarder::Parts& parts);
  static bool Send(Capture& capture, CaptureRecord record, Bytes frame);
  void Watch(HopId outbound, bool watched);

  Forwarder& forwarder_;
  std::map<uint32_t, Capture> captures_;
  uint32_t last_id_ = 0;
  std::array<uint8_t, kMaxFrameBytes - sizeof(CaptureRecord)> frame_{};
};

}  // namespace weft
