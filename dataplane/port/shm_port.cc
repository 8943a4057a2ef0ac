#include "dataplane/port/shm_port.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <sys/socket.h>

#include <algorithm>

#include "dataplane/base/status.h"

namespace weft {
namespace {

using shm::kBuffers;

// Changes with shm_layout.h.
constexpr std::string_view kGreeting = "weft-shm-1 ";
constexpr size_t kWorthSharing = 256;
constexpr Duration kAttachTimeout = std::chrono::seconds(30);
// Small enough for a burst to stay cached between its CRC and its copy or fold.
constexpr size_t kBurst = 8;

shm::Link& LinkIn(const Mapping& memory) { return *reinterpret_cast<shm::Link*>(memory.data()); }

absl::StatusOr<FileDescriptor> ReceiveFile(
    const MessageSocket& socket, absl::StatusCode refused = absl::StatusCode::kUnavailable) {
  absl::StatusOr<MessageSocket::Message> reply = socket.Receive(Clock::now() + kAttachTimeout);
  if (reply.ok() && reply->attachment) return std::move(reply->attachment);
  if (reply.ok()) return absl::Status(refused, reply->text);
  return absl::UnavailableError("the switch gave no shared-memory link: " +
                                std::string(reply.status().message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Ask(const std::string& path,
                                                      const std::string& request,
                                                      absl::StatusCode refused, IpAddress ip,
                                                      size_t mtu) {
  WEFT_ASSIGN_OR_RETURN(MessageSocket socket, MessageSocket::Connect(path));
  WEFT_RETURN_IF_ERROR(socket.Send(std::string(kGreeting) + request));
  WEFT_ASSIGN_OR_RETURN(const FileDescriptor link, ReceiveFile(socket, refused));
  WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Shared(link, sizeof(shm::Link)));
  return std::unique_ptr<ShmPort>(
      new ShmPort(Side::kHost, std::move(socket), std::move(memory), ip, mtu));
}

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Attach(const std::string& path, IpAddress ip,
                                                         size_t mtu) {
  WEFT_ASSIGN_OR_RETURN(std::unique_ptr<ShmPort> port,
                        Ask(path, ip.ToString(), absl::StatusCode::kUnavailable, ip, mtu));
  WEFT_ASSIGN_OR_RETURN(const FileDescriptor pool, ReceiveFile(port->socket_));
  WEFT_ASSIGN_OR_RETURN(Mapping far_pool, Mapping::ReadOnly(pool));
  port->far_pool_.emplace(std::move(far_pool));
  return port;
}

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Attach(const std::string& path,
                                                         const CaptureRequest& capture) {
  return Ask(path, absl::StrCat("capture ", capture.snap_bytes, " ", capture.port),
             absl::StatusCode::kInvalidArgument, {}, 0);
}

absl::StatusOr<std::variant<IpAddress, CaptureRequest>> ShmPort::ReadRequest(
    const MessageSocket& socket) {
  WEFT_ASSIGN_OR_RETURN(const MessageSocket::Message request, socket.Receive(Clock::now()));
  if (request.text.starts_with(kGreeting)) {
    const std::vector<std::string> words =
        absl::StrSplit(request.text.substr(kGreeting.size()), absl::MaxSplits(' ', 2));
    if (const auto ip = IpAddress::Parse(words[0])) return *ip;
    uint32_t snap_bytes = 0;
    if (words.size() == 3 && words[0] == "capture" && absl::SimpleAtoi(words[1], &snap_bytes)) {
      return CaptureRequest{words[2], snap_bytes};
    }
  }
  return absl::InvalidArgumentError("libweft and weft-switch are of different versions");
}

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Grant(MessageSocket socket, IpAddress own_ip,
                                                        size_t mtu, ShmPool* pool) {
  WEFT_ASSIGN_OR_RETURN(const FileDescriptor link, MakeMemoryFile("weft-link", sizeof(shm::Link)));
  WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Shared(link, sizeof(shm::Link)));
  WEFT_RETURN_IF_ERROR(socket.Send("link", link.get()));
  if (pool != nullptr) WEFT_RETURN_IF_ERROR(socket.Send("pool", pool->file().get()));
  std::unique_ptr<ShmPort> port(
      new ShmPort(Side::kSwitch, std::move(socket), std::move(memory), own_ip, mtu));
  port->pool_ = pool;
  return port;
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
    const shm::Descriptor descriptor =
        in_.filled.entries[received_++ % kBuffers].load(std::memory_order_relaxed);
    uint8_t* start = in_.buffers[descriptor.buffer % kBuffers].data();
    if (!IsValid(descriptor)) {
      Count(Drop::kBadDescriptor);
      Release(start);
      continue;
    }
    Packet& packet = packets[count++] =
        Packet({start + kFrameHeadroom, descriptor.bytes}, *this, start);
    if (descriptor.detached_bytes > 0) {
      packet.Detach({far_pool_->data() + descriptor.detached_line * kCacheLineBytes,
                     descriptor.detached_bytes});
    }
  }
  return count;
}

bool ShmPort::IsValid(shm::Descriptor descriptor) const {
  const size_t detached_end =
      descriptor.detached_line * kCacheLineBytes + descriptor.detached_bytes;
  return descriptor.buffer < kBuffers && descriptor.bytes <= kMaxFrameBytes &&
         detached_end <= (far_pool_ ? far_pool_->size() : 0);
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
    shared_[buffer].Reset();
    free_.push_back(buffer);
  }
}

size_t ShmPort::SendRoom() {
  if (free_.size() < kMaxBurst) Reclaim();
  return free_.size();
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
    out_.filled.entries[sent_++ % kBuffers].store(Fill(buffer, frame), std::memory_order_relaxed);
  }
  // Sequentially consistent, like PrepareToSleep: it sees these frames, or we see that it sleeps.
  out_.filled.written.store(sent_);
  if (out_.receiver_sleeps.load() != 0 && out_.receiver_sleeps.exchange(0) != 0) {
    send(socket_.fd(), "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

shm::Descriptor ShmPort::Fill(uint16_t buffer, const Frame& frame) {
  const Payload& payload = frame.payload;
  if (pool_ != nullptr && payload.buffer != nullptr && payload.bytes.size() >= kWorthSharing &&
      frame.head_bytes == kPayloadOffset && payload.bytes.data() == payload.buffer->token()) {
    shared_[buffer] = pool_->Lend(*payload.buffer);
  }
  frame.CopyTo(out_.buffers[buffer].data() + kFrameHeadroom, !shared_[buffer]);
  if (!shared_[buffer]) return {buffer, frame.size(), 0, 0};
  return {buffer, frame.size() - payload.bytes.size(), payload.bytes.size(),
          pool_->buffers().OffsetOf(payload.bytes.data()) / kCacheLineBytes};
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
