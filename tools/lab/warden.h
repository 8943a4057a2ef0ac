// Labs that stay up. Each has a warden: a process in the background that is the parent of its
// daemons, which die with it.
#pragma once

#include "tools/lab/lab_options.h"

namespace weft {

// Returns once the lab is ready. Of `options`, the topology and what concerns ranks are not used.
// The process must have one thread.
absl::Status BringUp(const Topology& lab, const LabOptions& options);

// Returns once those of its switch processes that had died are ready again.
absl::Status RestartSwitches(const std::string& name);

// Ends the lab's processes, if it has any left, and removes its files.
absl::Status TakeDown(const std::string& name);

}  // namespace weft
