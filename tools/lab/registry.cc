#include "tools/lab/registry.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "control/fabric/lab_limits.h"
#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "tools/lab/lab_directory.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

absl::Status NotPrivate(const fs::path& root) {
  return absl::PermissionDeniedError(
      root.string() + " is not a directory of yours with mode 700; remove it, or set TMPDIR");
}

// Anybody may have made it first, so it is checked through the descriptor that we go on to lock.
bool IsPrivate(const FileDescriptor& directory) {
  struct stat about {};
  return fstat(directory.get(), &about) == 0 && about.st_uid == geteuid() &&
         (about.st_mode & ACCESSPERMS) == S_IRWXU;
}

bool IsAt(const FileDescriptor& directory, const fs::path& path) {
  struct stat held {};
  struct stat named {};
  return fstat(directory.get(), &held) == 0 && lstat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

absl::StatusOr<Registry> Registry::Lock() {
  const fs::path root = TemporaryDirectory() / absl::StrCat("weft-labs-", geteuid());
  // Whoever had the lock before us may remove the directory at any step.
  while (true) {
    if (mkdir(root.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      return SystemError("cannot make " + root.string());
    }
    FileDescriptor lock(open(root.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!lock && errno == ENOENT) continue;
    if (!lock || !IsPrivate(lock)) return NotPrivate(root);
    if (TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX)) != 0) {
      return SystemError("cannot lock " + root.string());
    }
    if (IsAt(lock, root)) return Registry(root, std::move(lock));
  }
}

Registry::~Registry() {
  if (lock_) rmdir(root_.c_str());
}

std::vector<std::string> Registry::Names() const {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_, ignored)) {
    if (ParseName(entry.path().filename()).ok()) names.push_back(entry.path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

absl::StatusOr<fs::path> Registry::Find(const std::string& name) const {
  const std::vector<std::string> names = Names();
  if (std::binary_search(names.begin(), names.end(), name)) return PathOf(name);
  return absl::NotFoundError(
      absl::StrCat("there is no lab ", Quoted(name), "; ",
                   names.empty() ? "start one with `weft lab up`" : Suggest(name, names)));
}

std::optional<int> Registry::WardenOf(const std::string& name) const {
  const absl::StatusOr<MessageSocket> warden = MessageSocket::Connect(PathOf(name) / kWardenSocket);
  return warden.ok() ? std::optional(warden->peer_pid()) : std::nullopt;
}

absl::StatusOr<MessageSocket> Registry::Claim(const std::string& name) const {
  if (WardenOf(name)) {
    return absl::AlreadyExistsError(absl::StrCat("the lab ", name,
                                                 " is already up; run `weft lab down ", name,
                                                 "`, or give this one another name"));
  }
  WEFT_RETURN_IF_ERROR(Remove(name));
  if (mkdir(PathOf(name).c_str(), S_IRWXU) != 0) {
    return SystemError("cannot make " + PathOf(name).string());
  }
  absl::StatusOr<MessageSocket> listener = MessageSocket::Listen(PathOf(name) / kWardenSocket);
  if (!listener.ok()) Remove(name).IgnoreError();
  return listener;
}

absl::Status Registry::Remove(const std::string& name) const {
  WEFT_RETURN_IF_ERROR(ParseName(name).status());
  std::error_code error;
  fs::remove_all(PathOf(name), error);
  if (!error) return absl::OkStatus();
  return absl::InternalError("cannot remove " + PathOf(name).string() + ": " + error.message());
}

}  // namespace weft
