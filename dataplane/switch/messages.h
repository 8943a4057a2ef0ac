// Between a worker's structs and the controller's messages.
#pragma once

#include "dataplane/switch/worker.h"
#include "proto/control.pb.h"

namespace weft {

// It lacks what only the process knows: its socket, and how hosts attach.
control::SwitchUp::Hello HelloOf(const WorkerConfig& config, Worker& worker);

absl::StatusOr<EndpointAddress> ParseAddress(const control::Port& port);
absl::StatusOr<GroupPlan> ToGroupPlan(const control::Plan& given);

}  // namespace weft
