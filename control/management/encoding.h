// Writes the data tree into gNMI's messages.
#pragma once

#include <absl/status/statusor.h>

#include "control/management/query.h"
#include "proto/gnmi.pb.h"

namespace weft::management {

inline constexpr std::array kEncodings = {gnmi::JSON, gnmi::JSON_IETF, gnmi::PROTO};

// The models that a Get or a subscription may see. Unimplemented if it asks for a model or an
// encoding that we lack.
absl::StatusOr<ModelSet> CheckSupported(
    gnmi::Encoding encoding, const google::protobuf::RepeatedPtrField<gnmi::ModelData>& models);

int64_t UnixNanosecondsNow();

// With no update yet. Its paths are whole, and its prefix repeats the client's target and origin.
gnmi::Notification NewNotification(const gnmi::Path& prefix, const Query& query, int64_t timestamp);

// In PROTO, which has only scalars, `node` must be a leaf.
void AddUpdate(const Location& location, const Node& node, gnmi::Encoding encoding,
               gnmi::Notification& notification);
void AddDelete(const Location& location, gnmi::Notification& notification);

}  // namespace weft::management
