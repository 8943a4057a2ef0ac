#include "dataplane/port/shm_port.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "dataplane/base/status.h"

namespace weft {
namespace {

using shm::kBuffers;

// Changes with shm_layout.h.
constexpr std::string_view kGreeting = "weft-shm-1 ";
constexpr Duration kAttachTimeout = std::chrono::seconds(30);
// Small enough for a burst to stay cached between its CRC and its copy or fold.
const size_t kBurst = getenv("X_BURST") ? atoi(getenv("X_BURST")) : 8;

shm::Link& LinkIn(const Mapping& memory) { return *reinterpret_cast<shm::Link*>(memory.data()); }

}  // namespace

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Attach(const std::string& path, IpAddress ip,
                                                         size_t mtu) {
  WEFT_ASSIGN_OR_RETURN(MessageSocket socket, MessageSocket::Connect(path));
  WEFT_RETURN_IF_ERROR(socket.Send(std::string(kGreeting) + ip.ToString()));
  const absl::StatusOr<MessageSocket::Message> reply =
      socket.Receive(Clock::now() + kAttachTimeout);
  if (!reply.ok() || !reply->attachment) {
    return absl::UnavailableError(
        "the switch gave no shared-memory link: " +
        (reply.ok() ? reply->text : std::string(reply.status().message())));
  }
  WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Shared(reply->attachment, sizeof(shm::Link)));
  return std::unique_ptr<ShmPort>(
      new ShmPort(Side::kHost, std::move(socket), std::move(memory), ip, mtu));
}

absl::StatusOr<IpAddress> ShmPort::ReadRequest(const MessageSocket& socket) {
  WEFT_ASSIGN_OR_RETURN(const MessageSocket::Message request, socket.Receive(Clock::now()));
  if (request.text.starts_with(kGreeting)) {
    if (const auto ip = IpAddress::Parse(request.text.substr(kGreeting.size()))) return *ip;
  }
  return absl::InvalidArgumentError("libweft and weft-switch are of different versions");
}

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Grant(MessageSocket socket, IpAddress own_ip,
                                                        size_t mtu) {
  const FileDescriptor file(memfd_create("weft-link", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // Sealed, or the host could truncate the file and kill us with SIGBUS.
  if (!file || ftruncate(file.get(), sizeof(shm::Link)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return SystemError("cannot make shared memory");
  }
  WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Shared(file, sizeof(shm::Link)));
  WEFT_RETURN_IF_ERROR(socket.Send(kGreeting, file.get()));
  return std::unique_ptr<ShmPort>(
      new ShmPort(Side::kSwitch, std::move(socket), std::move(memory), own_ip, mtu));
}

ShmPort::ShmPort(Side side, MessageSocket socket, Mapping memory, IpAddress ip, size_t mtu)
    : Port({.mac = VirtualMac(ip), .mtu = mtu, .burst = kBurst}),
      socket_(std::move(socket)),
      memory_(std::move(memory)),
      in_(side == Side::kHost ? LinkIn(memory_).to_host : LinkIn(memory_).to_switch),
      out_(side == Side::kHost ? LinkIn(memory_).to_switch : LinkIn(memory_).to_host) {
  free_.reserve(kBuffers);
  for (uint16_t buffer = kBuffers; buffer-- > 0;) free_.push_back(buffer);
}

ShmPort::~ShmPort() { socket_.Shutdown(); }

// A count that an honest peer cannot have written reads as an empty ring.
uint32_t ShmPort::Waiting() const {
  const uint32_t waiting = in_.filled.written.load(std::memory_order_acquire) - received_;
  return waiting <= kBuffers - lent() ? waiting : 0;
}

size_t ShmPort::Receive(std::span<Packet> packets) {
  size_t count = 0;
  for (size_t left = std::min<size_t>(Waiting(), packets.size()); left > 0; --left) {
    const uint32_t entry =
        in_.filled.entries[received_++ % kBuffers].load(std::memory_order_relaxed);
    const size_t buffer = entry & 0xffff;
    const size_t bytes = entry >> 16;
    uint8_t* start = in_.buffers[buffer % kBuffers].data();
    if (buffer >= kBuffers || bytes > kMaxFrameBytes) {
      Count(Drop::kBadDescriptor);
      Release(start);
      continue;
    }
    packets[count++] = Packet({start + kFrameHeadroom, bytes}, *this, start);
  }
  return count;
}

void ShmPort::Release(void* token) {
  const size_t buffer = (static_cast<uint8_t*>(token) - in_.buffers[0].data()) / kBufferBytes;
  in_.returned.entries[returned_++ % kBuffers].store(buffer, std::memory_order_relaxed);
  in_.returned.written.store(returned_, std::memory_order_release);
}

void ShmPort::Reclaim() {
  const uint32_t waiting = out_.returned.written.load(std::memory_order_acquire) - reclaimed_;
  for (uint32_t left = std::min(waiting, kBuffers); left > 0; --left) {
    const uint32_t buffer =
        out_.returned.entries[reclaimed_++ % kBuffers].load(std::memory_order_relaxed);
    if (buffer >= kBuffers || !in_flight_[buffer]) {
      Count(Drop::kBadDescriptor);
      continue;
    }
    in_flight_[buffer] = false;
    free_.push_back(buffer);
  }
}

void ShmPort::Send(std::span<const Frame> frames) {
  Reclaim();
  for (const Frame& frame : frames) {
    if (free_.empty() || frame.size() > kMaxFrameBytes) {
      Count(free_.empty() ? Drop::kPortFull : Drop::kOversized);
      continue;
    }
    const uint16_t buffer = free_.back();
    free_.pop_back();
    in_flight_[buffer] = true;
    frame.CopyTo(out_.buffers[buffer].data() + kFrameHeadroom);
    out_.filled.entries[sent_++ % kBuffers].store(frame.size() << 16 | buffer,
                                                  std::memory_order_relaxed);
  }
  // Sequentially consistent, like PrepareToSleep: it sees these frames, or we see that it sleeps.
  out_.filled.written.store(sent_);
  if (out_.receiver_sleeps.load() != 0 && out_.receiver_sleeps.exchange(0) != 0) {
    send(socket_.fd(), "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

bool ShmPort::PrepareToSleep() {
  in_.receiver_sleeps.store(1);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return Waiting() == 0;
}

void ShmPort::OnWake(bool fd_was_ready) {
  in_.receiver_sleeps.store(0, std::memory_order_relaxed);
  char ring = 0;
  if (fd_was_ready && recv(socket_.fd(), &ring, 1, MSG_DONTWAIT) == 0) peer_gone_ = true;
}

}  // namespace weft
