#pragma once

#include "dataplane/switch/worker_loop.h"
#include "proto/control.pb.h"

namespace weft {

// Carries out one command of the controller on the worker. Returns the answer, if it has one.
std::optional<control::SwitchUp> Obey(const control::SwitchDown& command, WorkerLoop& loop);

}  // namespace weft
