// Owning handles for what the kernel lends.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>
#include <utility>

#include "proto/bytes.h"

namespace weft {

// `what`, followed by the text of errno.
absl::Status SystemError(const std::string& what);

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }

 private:
  int fd_ = -1;
};

// Zeroed memory to share with another process, which cannot resize it and so kill us with SIGBUS.
absl::StatusOr<FileDescriptor> MakeMemoryFile(const char* name, size_t bytes);

// Memory for packets: left out of core dumps and of forked children.
class Mapping {
 public:
  static absl::StatusOr<Mapping> Private(size_t bytes);
  static absl::StatusOr<Mapping> Shared(const FileDescriptor& file, size_t bytes);
  static absl::StatusOr<Mapping> ReadOnly(const FileDescriptor& file);

  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ~Mapping();

  uint8_t* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }

 private:
  static absl::StatusOr<Mapping> Map(size_t bytes, int protection, int flags, int fd);
  explicit Mapping(MutableBytes bytes) : bytes_(bytes) {}
  MutableBytes bytes_;
};

// Wakes a thread that sleeps in poll().
class Event {
 public:
  Event();
  void Signal() const;
  void Clear() const;
  int fd() const { return fd_.get(); }

 private:
  FileDescriptor fd_;
};

// Readable once the process has ended. Unlike a socket, a forked child cannot keep it quiet.
FileDescriptor WatchProcess(int pid);

uint64_t RandomSeed();

// Refusing is kinder than the out-of-memory killer. `what` is plural.
absl::Status CheckFitsMemory(double bytes, const std::string& what);

// Finds one of Weft's programs from where the calling code was loaded, so that the build tree and
// any installed tree work, even after a move.
absl::StatusOr<std::filesystem::path> FindProgram(const std::string& name);

}  // namespace weft
