#pragma once

#include <absl/status/status.h>

#include "proto/control.pb.h"

namespace weft {

inline control::Error ToError(const absl::Status& status) {
  control::Error error;
  error.set_code(status.raw_code());
  error.set_message(std::string(status.message()));
  return error;
}

inline absl::Status ToStatus(const control::Error& error) {
  return {static_cast<absl::StatusCode>(error.code()), error.message()};
}

}  // namespace weft
