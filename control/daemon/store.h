#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>

#include "control/fabric/ledger.h"
#include "dataplane/base/os.h"

struct sqlite3;

namespace weft {

// The controller's records, in one SQLite file that only its owner can read. A file that is not
// whole is an error, and is left as it is.
class Store {
 public:
  static constexpr int kFormat = 1;

  // Makes the directory and an empty state if there is none. One process at a time.
  static absl::StatusOr<Store> Open(const std::filesystem::path& directory);

  absl::StatusOr<Records> ReadAll();
  // It is on the disk when this returns.
  absl::Status Commit(const Records& change);
  absl::Status Damaged(absl::string_view how) const;

 private:
  struct Closer {
    void operator()(sqlite3* database) const;
  };

  explicit Store(std::filesystem::path file) : file_(std::move(file)) {}
  static absl::Status Create(const std::filesystem::path& file, const FileDescriptor& directory);
  absl::Status Connect();
  absl::Status Check();
  absl::Status Write(const Records& change);
  // Returns the first column of the last row.
  absl::StatusOr<std::string> Run(const std::string& sql);
  absl::Status Failure(int code) const;

  std::filesystem::path file_;
  FileDescriptor lock_;
  std::unique_ptr<sqlite3, Closer> database_;
};

}  // namespace weft
