#include "control/daemon/store.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataplane/base/status.h"
#include "proto/crc.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr int kApplicationId = 0x57656674;  // "Weft"
// For an operator's `sqlite3 .backup`.
constexpr int kBusyMs = 2000;

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// Null on an error, which its first step then reports.
Statement Prepare(sqlite3* database, const char* sql) {
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(database, sql, -1, &statement, nullptr);
  return {statement, sqlite3_finalize};
}

std::string ColumnOf(const Statement& row, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row.get(), column));
  return {bytes, bytes + sqlite3_column_bytes(row.get(), column)};
}

// SQLite checks the shape of its file, but not what the rows say.
uint32_t CrcOf(const std::string& key, const std::string& value) {
  const auto bytes = [](const std::string& text) {
    return Bytes(reinterpret_cast<const uint8_t*>(text.data()), text.size());
  };
  return Crc32c(bytes(key), bytes(value));
}

}  // namespace

void Store::Closer::operator()(sqlite3* database) const { sqlite3_close(database); }

absl::StatusOr<Store> Store::Open(const fs::path& directory) {
  if (mkdir(directory.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    return SystemError("cannot make " + directory.string());
  Store store(directory / "state.db");
  store.lock_ = FileDescriptor(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!store.lock_) return SystemError("cannot open " + directory.string());
  if (flock(store.lock_.get(), LOCK_EX | LOCK_NB) != 0)
    return absl::FailedPreconditionError("another controller is using " + directory.string());

  const std::string file = store.file_.string();
  if (struct stat facts{}; stat(file.c_str(), &facts) == 0) {
    if ((facts.st_mode & (S_IRWXG | S_IRWXO)) != 0)
      return absl::FailedPreconditionError("others may read the keys in " + file +
                                           "; chmod 600 it");
  } else if (errno != ENOENT) {
    return SystemError("cannot open " + file);
  } else if (access((file + "-journal").c_str(), F_OK) == 0) {
    return store.Damaged("it is missing, but its journal is there");
  } else {
    WEFT_RETURN_IF_ERROR(Create(file, store.lock_));
  }
  WEFT_RETURN_IF_ERROR(store.Connect());
  WEFT_RETURN_IF_ERROR(store.Check());
  // The journal then stays, as a sign that there was a state. Old keys do not stay.
  WEFT_RETURN_IF_ERROR(store
                           .Run("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA "
                                "secure_delete = ON")
                           .status());
  return store;
}

// Under another name at first, so that an empty state.db can only be a damaged one.
absl::Status Store::Create(const fs::path& file, const FileDescriptor& directory) {
  Store draft(file.string() + ".new");
  unlink(draft.file_.c_str());
  if (!FileDescriptor(open(draft.file_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)))
    return SystemError("cannot make " + draft.file_.string());
  WEFT_RETURN_IF_ERROR(draft.Connect());
  WEFT_RETURN_IF_ERROR(
      draft
          .Run(absl::StrCat("PRAGMA journal_mode = OFF; BEGIN; PRAGMA application_id = ",
                            kApplicationId, "; PRAGMA user_version = ", kFormat,
                            "; CREATE TABLE records (key TEXT PRIMARY KEY, value BLOB NOT NULL, "
                            "crc INTEGER NOT NULL); COMMIT"))
          .status());
  if (rename(draft.file_.c_str(), file.c_str()) != 0 || fsync(directory.get()) != 0)
    return SystemError("cannot make " + file.string());
  return absl::OkStatus();
}

absl::Status Store::Connect() {
  sqlite3* database = nullptr;
  const int code =
      sqlite3_open_v2(fs::absolute(file_).c_str(), &database, SQLITE_OPEN_READWRITE, nullptr);
  database_.reset(database);
  if (code != SQLITE_OK) return Failure(code);
  sqlite3_busy_timeout(database, kBusyMs);
  return absl::OkStatus();
}

absl::Status Store::Check() {
  WEFT_ASSIGN_OR_RETURN(const std::string application, Run("PRAGMA application_id"));
  if (application != absl::StrCat(kApplicationId)) return Damaged("it is empty, or not Weft's");
  WEFT_ASSIGN_OR_RETURN(const std::string format, Run("PRAGMA user_version"));
  if (format != absl::StrCat(kFormat)) {
    return absl::FailedPreconditionError(absl::StrCat(
        file_.string(), " has format ", format, ", and this version of Weft reads ", kFormat));
  }
  WEFT_ASSIGN_OR_RETURN(const std::string verdict, Run("PRAGMA integrity_check(1)"));
  return verdict == "ok" ? absl::OkStatus() : Damaged("it fails SQLite's integrity check");
}

absl::StatusOr<Records> Store::ReadAll() {
  const Statement row = Prepare(database_.get(), "SELECT key, value, crc FROM records");
  if (!row) return Damaged("it has no table of records");
  Records records;
  int code = 0;
  while ((code = sqlite3_step(row.get())) == SQLITE_ROW) {
    const std::string key = ColumnOf(row, 0);
    const std::string& value = records[key].emplace(ColumnOf(row, 1));
    if (CrcOf(key, value) != sqlite3_column_int64(row.get(), 2))
      return Damaged("a record fails its checksum");
  }
  if (code != SQLITE_DONE) return Failure(code);
  return records;
}

absl::Status Store::Commit(const Records& change) {
  absl::Status status = Run("BEGIN IMMEDIATE").status();
  if (status.ok()) status = Write(change);
  if (status.ok()) status = Run("COMMIT").status();
  // After some errors SQLite has done it already.
  if (!status.ok()) Run("ROLLBACK").IgnoreError();
  return status;
}

absl::Status Store::Write(const Records& change) {
  const Statement put = Prepare(database_.get(), "REPLACE INTO records VALUES (?, ?, ?)");
  const Statement erase = Prepare(database_.get(), "DELETE FROM records WHERE key = ?");
  for (const auto& [key, value] : change) {
    sqlite3_stmt* statement = value ? put.get() : erase.get();
    sqlite3_reset(statement);
    sqlite3_bind_text64(statement, 1, key.data(), key.size(), SQLITE_STATIC, SQLITE_UTF8);
    if (value) {
      sqlite3_bind_blob64(statement, 2, value->data(), value->size(), SQLITE_STATIC);
      sqlite3_bind_int64(statement, 3, CrcOf(key, *value));
    }
    if (const int code = sqlite3_step(statement); code != SQLITE_DONE) return Failure(code);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Store::Run(const std::string& sql) {
  std::string result;
  const auto keep = [](void* into, int /*columns*/, char** texts, char** /*names*/) {
    *static_cast<std::string*>(into) = texts[0] != nullptr ? texts[0] : "";
    return 0;
  };
  const int code = sqlite3_exec(database_.get(), sql.c_str(), keep, &result, nullptr);
  if (code != SQLITE_OK) return Failure(code);
  return result;
}

absl::Status Store::Failure(int code) const {
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return Damaged(sqlite3_errstr(code));
  const int cause =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(database_.get()) : 0;
  return absl::InternalError(
      absl::StrCat("cannot use ", file_.string(), ", and nothing was changed: ",
                   cause != 0 ? std::generic_category().message(cause) : sqlite3_errstr(code)));
}

absl::Status Store::Damaged(absl::string_view how) const {
  return absl::DataLossError(absl::StrCat(
      file_.string(), " is damaged: ", how,
      ". It is left as it is; put a copy back, or move its directory away to start with no pods"));
}

}  // namespace weft
