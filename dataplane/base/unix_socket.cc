#include "dataplane/base/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "dataplane/base/idle.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr int kType = SOCK_SEQPACKET | SOCK_CLOEXEC;
constexpr size_t kMaxMessageBytes = 65536;

struct alignas(cmsghdr) OneDescriptor {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

// `reach` is bind or connect.
absl::StatusOr<FileDescriptor> OpenAt(const std::string& path, decltype(connect)* reach) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    return absl::InvalidArgumentError("the socket path " + path + " is too long");
  }
  path.copy(address.sun_path, path.size());
  FileDescriptor fd(socket(AF_UNIX, kType, 0));
  if (!fd || reach(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return SystemError("cannot open the socket " + path);
  }
  return fd;
}

}  // namespace

absl::StatusOr<MessageSocket> MessageSocket::Listen(const std::string& path) {
  WEFT_ASSIGN_OR_RETURN(FileDescriptor fd, OpenAt(path, bind));
  if (listen(fd.get(), SOMAXCONN) != 0) return SystemError("cannot listen on " + path);
  return MessageSocket(std::move(fd));
}

absl::StatusOr<MessageSocket> MessageSocket::Connect(const std::string& path) {
  WEFT_ASSIGN_OR_RETURN(FileDescriptor fd, OpenAt(path, connect));
  return MessageSocket(std::move(fd));
}

absl::StatusOr<std::pair<MessageSocket, MessageSocket>> MessageSocket::Pair() {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, kType, 0, fds.data()) != 0) return SystemError("cannot make sockets");
  return std::pair(MessageSocket(FileDescriptor(fds[0])), MessageSocket(FileDescriptor(fds[1])));
}

absl::StatusOr<MessageSocket> MessageSocket::Accept() const {
  FileDescriptor accepted(accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!accepted) return SystemError("cannot accept a connection");
  return MessageSocket(std::move(accepted));
}

absl::Status MessageSocket::Send(std::string_view text, int attachment) const {
  iovec part{const_cast<char*>(text.data()), text.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  OneDescriptor control;
  if (attachment >= 0) {
    message.msg_control = &control;
    message.msg_controllen = sizeof control;
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &attachment, sizeof attachment);
  }
  if (TEMP_FAILURE_RETRY(sendmsg(fd(), &message, MSG_NOSIGNAL)) < 0) {
    return SystemError("cannot send to a local process");
  }
  return absl::OkStatus();
}

absl::StatusOr<MessageSocket::Message> MessageSocket::Receive(Time deadline) const {
  pollfd readable{.fd = fd(), .events = POLLIN};
  do {
    SleepUntil(deadline, {&readable, 1});
  } while (readable.revents == 0 && Clock::now() < deadline);
  if (readable.revents == 0) return absl::DeadlineExceededError("no answer in time");

  Message received{.text = std::string(kMaxMessageBytes, '\0')};
  iovec part{received.text.data(), received.text.size()};
  OneDescriptor control;
  // Room for exactly one descriptor: the kernel closes any others.
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = &control,
                 .msg_controllen = CMSG_LEN(sizeof(int))};
  ssize_t size = recvmsg(fd(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  // A peer that closed with input unread is reported once, ahead of what it sent before.
  if (size < 0 && errno == ECONNRESET) {
    size = recvmsg(fd(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  }
  if (size <= 0) return absl::UnavailableError("the other process closed the connection");
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    int attachment = -1;
    std::memcpy(&attachment, CMSG_DATA(header), sizeof attachment);
    received.attachment = FileDescriptor(attachment);
  }
  if ((message.msg_flags & MSG_TRUNC) != 0) return absl::OutOfRangeError("a message is too long");
  received.text.resize(size);
  return received;
}

int MessageSocket::peer_pid() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

void MessageSocket::Shutdown() const { shutdown(fd(), SHUT_RDWR); }

}  // namespace weft
