// What is wrong with a request, in words: before it is sent, and by its target's answer.
#pragma once

#include <absl/status/status.h>

#include "dataplane/endpoint/messages/completions.h"
#include "proto/ses.h"

namespace weft {

absl::Status CheckRequest(const weft_request& request, size_t payload_bytes);

// No failure for kOk.
Failure FailureOf(ReturnCode code);

}  // namespace weft
