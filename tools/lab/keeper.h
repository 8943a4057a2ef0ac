#pragma once

#include <filesystem>
#include <functional>

namespace weft {

// Runs `body` in a process of its own, with a private directory, and returns its exit status.
// However it ends, every process that descends from it is ended and the directory is removed.
//
// Two processes stand above the body, and each cleans up if the other is killed: the caller, and a
// keeper outside the caller's process group. Call before any thread starts.
int RunKept(const std::function<int(const std::filesystem::path& directory)>& body);

}  // namespace weft
