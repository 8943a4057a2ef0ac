#pragma once

#include <absl/status/status.h>
#include <weft/weft.h>

namespace weft {

inline weft_result ResultOf(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return WEFT_OK;
    case absl::StatusCode::kInvalidArgument:
      return WEFT_ERR_INVALID_ARGUMENT;
    case absl::StatusCode::kFailedPrecondition:
      return WEFT_ERR_MISMATCH;
    case absl::StatusCode::kAborted:
      return WEFT_ERR_RANK_LOST;
    case absl::StatusCode::kDeadlineExceeded:
      return WEFT_ERR_DEADLINE;
    case absl::StatusCode::kResourceExhausted:
      return WEFT_ERR_NO_ROOM;
    case absl::StatusCode::kUnavailable:
      return WEFT_ERR_FABRIC;
    case absl::StatusCode::kPermissionDenied:
      return WEFT_ERR_REFUSED;
    case absl::StatusCode::kOutOfRange:
      return WEFT_ERR_BUSY;
    case absl::StatusCode::kCancelled:
      return WEFT_ERR_ABORTED;
    default:
      return WEFT_ERR_SYSTEM;
  }
}

}  // namespace weft
