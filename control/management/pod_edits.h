#pragma once

#include <absl/status/statusor.h>

#include "proto/gnmi.pb.h"
#include "proto/management.pb.h"

namespace weft::management {

// What a Set does to the pods in `status`: its deletes, then its replaces, then its updates.
// Whether the names and values are allowed is for the controller to say.
absl::StatusOr<control::PodChanges> ChangesOf(const gnmi::SetRequest& request,
                                              const control::FabricStatus& status);

}  // namespace weft::management
