#pragma once

#include "tools/lab/lab.h"

namespace weft {

// Runs a program once for each rank, or once in all if options.one_host, and waits for it. When a
// rank fails, the others get a few seconds to see their own error and end.
absl::Status RunJob(const LabOptions& options, const std::vector<std::string>& argv,
                    const std::filesystem::path& directory);

}  // namespace weft
