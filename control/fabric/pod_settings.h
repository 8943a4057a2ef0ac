// A pod's settings, between what an operator says and what is stored.
#pragma once

#include <absl/status/status.h>

#include "control/fabric/stored.pb.h"
#include "proto/management.pb.h"

namespace weft {

absl::Status CheckPodName(const std::string& name);

// Those that are not set get their defaults, or else stay.
absl::Status Apply(const control::PodSettings& settings, bool with_defaults, stored::Pod& pod);
control::PodSettings SettingsOf(const stored::Pod& pod);

}  // namespace weft
