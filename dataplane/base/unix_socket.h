// Unix sockets that keep message boundaries.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "dataplane/base/os.h"
#include "dataplane/base/time.h"

namespace weft {

class MessageSocket {
 public:
  struct Message {
    std::string text;
    FileDescriptor attachment;
  };

  static absl::StatusOr<MessageSocket> Listen(const std::string& path);
  static absl::StatusOr<MessageSocket> Connect(const std::string& path);
  static absl::StatusOr<std::pair<MessageSocket, MessageSocket>> Pair();
  explicit MessageSocket(FileDescriptor fd) : fd_(std::move(fd)) {}

  absl::StatusOr<MessageSocket> Accept() const;
  // `text` must not be empty.
  absl::Status Send(std::string_view text, int attachment = -1) const;
  // DeadlineExceeded if nothing has come by then; Unavailable once the other side has closed.
  absl::StatusOr<Message> Receive(Time deadline = kNever) const;
  // Ends the conversation even if a forked child still holds the descriptor.
  void Shutdown() const;

  int peer_pid() const;
  int fd() const { return fd_.get(); }

 private:
  FileDescriptor fd_;
};

}  // namespace weft
