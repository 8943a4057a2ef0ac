// The files of a lab's directory.
#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <string>

namespace weft {

inline constexpr const char* kControllerSocket = "controller";
inline constexpr const char* kLinksSocket = "links";
inline constexpr const char* kTopologyFile = "lab.yaml";
// Only a lab of `weft lab up` has these.
inline constexpr const char* kWardenSocket = "warden";
inline constexpr const char* kRestartSocket = "restart";
inline constexpr const char* kSummaryFile = "summary.json";
inline constexpr const char* kStateDirectory = "state";
inline constexpr const char* kLogFile = "log";

// TMPDIR, or /tmp.
std::filesystem::path TemporaryDirectory();

// The value of WEFT_CONTROLLER for the lab in `directory`, and the way back.
std::string ControllerIn(const std::filesystem::path& directory);
std::filesystem::path DirectoryOf(const std::string& controller);

absl::Status WriteFile(const std::filesystem::path& path, const std::string& text);

}  // namespace weft
