#pragma once

#include "control/daemon/service.h"

namespace weft {

// Starts the controller, and serves the streams of all members and switches on one thread for as
// long as the process lives. A stopped process holds up nobody else.
void ServeStreams(ControllerService& service, grpc::ServerCompletionQueue& queue,
                  Controller& controller);

}  // namespace weft
