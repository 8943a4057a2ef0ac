#pragma once

#include <absl/status/status.h>

#include "proto/management.pb.h"

namespace weft {

// What the standard management interfaces are views of. Any thread may call it.
class Operations {
 public:
  // It asks the switch for its counters, and waits up to 2 s for them.
  virtual control::FabricStatus Status() = 0;
  // All or nothing, and stored before it returns.
  virtual absl::Status ChangePods(const control::PodChanges& changes) = 0;

 protected:
  ~Operations() = default;
};

}  // namespace weft
