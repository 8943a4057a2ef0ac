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
constexpr std::string_view kGreeting = "weft-shm-3 ";
// What a link comes with when the switch's pool is to follow it.
constexpr std::string_view kLinkAndPool = "link and pool";
constexpr size_t kWorthSharing = 256;
// Small enough for a burst to stay cached between its CRC and its copy or fold.
constexpr size_t kBurst = 8;

shm::Link& LinkIn(const Mapping& memory) { return *reinterpret_cast<shm::Link*>(memory.data()); }

absl::StatusOr<MessageSocket::Message> ReceiveFile(
    const MessageSocket& socket, Duration timeout,
    absl::StatusCode refused = absl::StatusCode::kUnavailable) {
  absl::StatusOr<MessageSocket::Message> reply = socket.Receive(Clock::now() + timeout);
  if (reply.ok() && reply->attachment) return reply;
  if (reply.ok()) return absl::Status(refused, reply->text);
  return absl::UnavailableError("the switch gave no shared-memory link: " +
                                std::string(reply.status().message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Ask(const std::string& path,
                                                      const std::string& request,
                                                      absl::StatusCode refused, IpAddress ip,
                                                      size_t mtu, Duration timeout) {
  WEFT_ASSIGN_OR_RETURN(MessageSocket socket, MessageSocket::Connect(path));
  WEFT_RETURN_IF_ERROR(socket.Send(std::string(kGreeting) + request));
  WEFT_ASSIGN_OR_RETURN(const MessageSocket::Message link, ReceiveFile(socket, timeout, refused));
  WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Shared(link.attachment, sizeof(shm::Link)));
  std::unique_ptr<ShmPort> port(
      new ShmPort(Side::kHost, std::move(socket), std::move(memory), ip, mtu));
  if (link.text == kLinkAndPool) {
    WEFT_ASSIGN_OR_RETURN(const MessageSocket::Message pool, ReceiveFile(port->socket_, timeout));
    WEFT_ASSIGN_OR_RETURN(Mapping far_pool, Mapping::ReadOnly(pool.attachment));
    port->far_pool_.emplace(std::move(far_pool));
  }
  return port;
}

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Attach(const std::string& path, IpAddress ip,
                                                         const std::string& ticket, size_t mtu,
                                                         Duration timeout) {
  return Ask(path, absl::StrCat(ip.ToString(), " ", ticket), absl::StatusCode::kUnavailable, ip,
             mtu, timeout);
}

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Attach(const std::string& path,
                                                         const CaptureRequest& capture) {
  return Ask(path, absl::StrCat("capture ", capture.snap_bytes, " ", capture.port),
             absl::StatusCode::kInvalidArgument, {}, 0, kAttachTimeout);
}

absl::StatusOr<std::variant<LinkRequest, CaptureRequest>> ShmPort::ReadRequest(
    const MessageSocket& socket) {
  WEFT_ASSIGN_OR_RETURN(const MessageSocket::Message request, socket.Receive(Clock::now()));
  if (request.text.starts_with(kGreeting)) {
    const std::vector<std::string> words =
        absl::StrSplit(request.text.substr(kGreeting.size()), absl::MaxSplits(' ', 2));
    const std::optional<IpAddress> ip = IpAddress::Parse(words[0]);
    if (ip && words.size() == 2) return LinkRequest{*ip, words[1]};
    uint32_t snap_bytes = 0;
    if (words.size() == 3 && words[0] == "capture" && absl::SimpleAtoi(words[1], &snap_bytes)) {
      return CaptureRequest{words[2], snap_bytes};
    }
  }
  return absl::InvalidArgumentError("libweft and weft-switch are of different versions");
}

absl::StatusOr<std::unique_ptr<ShmPort>> ShmPort::Grant(MessageSocket socket, IpAddress own_ip,
                                                        size_t mtu, std::shared_ptr<ShmPool> pool) {
  WEFT_ASSIGN_OR_RETURN(const FileDescriptor link, MakeMemoryFile("weft-link", sizeof(shm::Link)));
  WEFT_ASSIGN_OR_RETURN(Mapping memory, Mapping::Shared(link, sizeof(shm::Link)));
  WEFT_RETURN_IF_ERROR(socket.Send(pool ? std::string(kLinkAndPool) : "link", link.get()));
  if (pool != nullptr) WEFT_RETURN_IF_ERROR(socket.Send("pool", pool->file().get()));
  std::unique_ptr<ShmPort> port(
      new ShmPort(Side::kSwitch, std::move(socket), std::move(memory), own_ip, mtu));
  port->pool_ = std::move(pool);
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

std::optional<shm::Descriptor> ShmPort::Peek(uint32_t ahead) const {
  const uint32_t position = received_ + ahead;
  const shm::Slot& slot = in_.filled[position % kBuffers];
  __builtin_prefetch(&slot.frame.back());
  const shm::Descriptor descriptor = slot.descriptor.load(std::memory_order_acquire);
  // An honest peer has no more buffers to lend.
  if (descriptor.lap != shm::LapOf(position) || lent() + ahead >= kBuffers) return std::nullopt;
  return descriptor;
}

double ShmPort::Backlog() const {
  constexpr uint32_t kStep = kBuffers / 8;
  uint32_t waiting = kBuffers / 2;
  while (waiting < kBuffers && Peek(waiting)) waiting += kStep;
  return waiting == kBuffers / 2 ? 0 : static_cast<double>(waiting) / kBuffers;
}

size_t ShmPort::Receive(std::span<Packet> packets) {
  // An ACK and a reply tend to come together.
  const shm::Slot& second = in_.filled[(received_ + 1) % kBuffers];
  __builtin_prefetch(&second);
  __builtin_prefetch(&second.frame.back());
  if (!Peek()) return 0;
  for (uint32_t ahead = 2; ahead < std::min(packets.size(), kBurst); ++ahead) {
    __builtin_prefetch(&in_.filled[(received_ + ahead) % kBuffers]);
  }
  size_t count = 0;
  for (size_t left = packets.size(); left > 0; --left) {
    const std::optional<shm::Descriptor> descriptor = Peek();
    if (!descriptor) break;
    const shm::Slot& slot = in_.filled[received_++ % kBuffers];
    const uint32_t buffer = descriptor->buffer % kBuffers;
    uint8_t* start = in_.buffers[buffer].data();
    if (!IsValid(*descriptor)) {
      Count(Drop::kBadDescriptor);
      Release(start);
      continue;
    }
    uint8_t* frame = start + kFrameHeadroom;
    if (descriptor->bytes <= slot.frame.size()) frame = (in_.kept[buffer] = slot.frame).data();
    Packet& packet = packets[count++] = Packet({frame, descriptor->bytes}, *this, start);
    if (descriptor->detached_bytes > 0) {
      packet.Detach({far_pool_->data() + descriptor->detached_buffer * kBufferBytes,
                     descriptor->detached_bytes});
    }
  }
  return count;
}

bool ShmPort::IsValid(shm::Descriptor descriptor) const {
  const size_t detached_end = descriptor.detached_buffer * kBufferBytes + descriptor.detached_bytes;
  return descriptor.buffer < kBuffers && descriptor.bytes <= kMaxFrameBytes &&
         detached_end <= (far_pool_ ? far_pool_->size() : 0);
}

void ShmPort::Release(void* token) {
  const size_t buffer = (static_cast<uint8_t*>(token) - in_.buffers[0].data()) / kBufferBytes;
  in_.returned[returned_++ % kBuffers].store(buffer, std::memory_order_relaxed);
  in_.returned_count.store(returned_, std::memory_order_release);
}

void ShmPort::Reclaim() {
  const uint32_t waiting = out_.returned_count.load(std::memory_order_acquire) - reclaimed_;
  for (uint32_t left = std::min(waiting, kBuffers); left > 0; --left) {
    const uint32_t buffer = out_.returned[reclaimed_++ % kBuffers].load(std::memory_order_relaxed);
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
  if (free_.size() < frames.size()) Reclaim();
  bool took_memory = false;
  for (const Frame& frame : frames) {
    if (free_.empty() || frame.size() > kMaxFrameBytes) {
      Count(free_.empty() ? Drop::kPortFull : Drop::kOversized);
      continue;
    }
    const uint16_t buffer = free_.back();
    free_.pop_back();
    in_flight_[buffer] = true;
    took_memory |= Fill(buffer, frame);
  }
  // As in PrepareToSleep: it sees these frames, or we see that it sleeps.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (out_.receiver_sleeps.load() != 0 && out_.receiver_sleeps.exchange(0) != 0) {
    send(socket_.fd(), "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
  // So that the next frames get buffers that are still cached. It reads the other core's lines.
  if (took_memory) Reclaim();
}

bool ShmPort::Fill(uint16_t buffer, const Frame& frame) {
  const Payload& payload = frame.payload;
  if (pool_ != nullptr && payload.buffer != nullptr && payload.bytes.size() >= kWorthSharing &&
      frame.head_bytes == kPayloadOffset && payload.bytes.data() == payload.buffer->token()) {
    shared_[buffer] = pool_->Lend(*payload.buffer);
  }
  shm::Descriptor descriptor{buffer, frame.size(), 0, 0, shm::LapOf(sent_)};
  if (shared_[buffer]) {
    descriptor.bytes = frame.size() - payload.bytes.size();
    descriptor.detached_bytes = payload.bytes.size();
    descriptor.detached_buffer = pool_->buffers().OffsetOf(payload.bytes.data()) / kBufferBytes;
  }
  shm::Slot& slot = out_.filled[sent_++ % kBuffers];
  const bool is_short = descriptor.bytes <= slot.frame.size();
  frame.CopyTo(is_short ? slot.frame.data() : out_.buffers[buffer].data() + kFrameHeadroom,
               !shared_[buffer]);
  slot.descriptor.store(descriptor, std::memory_order_release);
  return !is_short || shared_[buffer];
}

bool ShmPort::PrepareToSleep() {
  in_.receiver_sleeps.store(1);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return !Peek();
}

void ShmPort::OnWake(bool fd_was_ready) {
  in_.receiver_sleeps.store(0, std::memory_order_relaxed);
  char ring = 0;
  if (fd_was_ready && recv(socket_.fd(), &ring, 1, MSG_DONTWAIT) == 0) peer_gone_ = true;
}

}  // namespace weft
