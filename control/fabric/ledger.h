#pragma once

#include <absl/status/status.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "dataplane/base/time.h"

namespace weft {

// Those of stored.proto, by key. In a change, one with no value is deleted.
using Records = std::map<std::string, std::optional<std::string>>;

// What the controller's decisions need of the world in order to last.
struct Ledger {
  // Stores all of a change or none of it, before it returns.
  std::function<absl::Status(const Records&)> commit;
  Duration unix_time_at_zero{};

  int64_t UnixMsAt(Time time) const {
    return (time.time_since_epoch() + unix_time_at_zero) / std::chrono::milliseconds(1);
  }
};

}  // namespace weft
