#include "tools/lab/lab_directory.h"

#include <absl/strings/strip.h>

#include <fstream>

#include "dataplane/base/os.h"

namespace weft {

namespace fs = std::filesystem;

fs::path TemporaryDirectory() {
  const char* base = std::getenv("TMPDIR");
  return fs::absolute(base != nullptr && *base != '\0' ? base : "/tmp");
}

std::string ControllerIn(const fs::path& directory) {
  return "unix:" + (directory / kControllerSocket).string();
}

fs::path DirectoryOf(const std::string& controller) {
  return fs::path(std::string(absl::StripPrefix(controller, "unix:"))).parent_path();
}

absl::Status WriteFile(const fs::path& path, const std::string& text) {
  std::ofstream file(path);
  if (!(file << text << std::flush)) return SystemError("cannot write " + path.string());
  return absl::OkStatus();
}

}  // namespace weft
