// What a member and the controller say to each other once their group has formed. See
// control.proto.
#pragma once

#include <absl/status/status.h>

#include <optional>

namespace weft {

struct GroupEnd {
  absl::Status cause;
  int64_t from_chunk = 0;
  std::optional<uint32_t> rank;
  bool died = false;
  bool gone = false;
};

struct GroupReport {
  enum class Kind { kHalted, kStuck, kClosing, kSettled, kFailed };

  Kind kind{};
  uint32_t id = 0;  // The round of a halt, or the cid that is stuck.
  int64_t chunk = 0;
  absl::Status cause;
};

}  // namespace weft
