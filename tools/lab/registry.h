#pragma once

#include <vector>

#include "dataplane/base/unix_socket.h"

namespace weft {

// This user's named labs, each a directory in a private one. A lab is up exactly while its warden
// listens on a socket there, so no kind of death leaves a false record.
//
// An instance holds a lock on all of them; keep it briefly. The private directory goes when empty.
class Registry {
 public:
  static absl::StatusOr<Registry> Lock();
  Registry(Registry&&) = default;
  ~Registry();

  // Sorted. Those that have crashed are among them.
  std::vector<std::string> Names() const;
  // NotFound unless it is among Names.
  absl::StatusOr<std::filesystem::path> Find(const std::string& name) const;
  std::filesystem::path PathOf(const std::string& name) const { return root_ / name; }
  // The id of its warden, if it is up.
  std::optional<int> WardenOf(const std::string& name) const;

  // Makes an empty directory for a lab that is not up, and returns the warden's listening socket.
  absl::StatusOr<MessageSocket> Claim(const std::string& name) const;
  absl::Status Remove(const std::string& name) const;

 private:
  Registry(std::filesystem::path root, FileDescriptor lock)
      : root_(std::move(root)), lock_(std::move(lock)) {}

  std::filesystem::path root_;
  FileDescriptor lock_;
};

}  // namespace weft
