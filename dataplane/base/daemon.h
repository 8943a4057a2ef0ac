// What the main functions of Weft's programs share.
#pragma once

#include <absl/status/status.h>

#include <csignal>
#include <string_view>

namespace weft {

// SIGTERM, and those of SIGINT, SIGHUP and SIGQUIT that we were not told to ignore, as by nohup.
sigset_t StopSignals();

// Call before any thread starts.
void PrepareDaemon();

// Prints the line "ready", then returns on one of StopSignals.
void AnnounceReadyAndWaitForStop();

// Prints an error, if it is one. 0 is done, 1 is failed, and 2 is bad usage or input.
int ExitStatus(std::string_view program, const absl::Status& status);

}  // namespace weft
