#pragma once

#include <array>
#include <optional>
#include <utility>

#include "proto/bytes.h"
#include "proto/crc.h"
#include "proto/sizes.h"

namespace weft {

inline constexpr size_t kCacheLineBytes = 64;

// A frame that starts this far into an aligned buffer has its payload on a cache line.
inline constexpr size_t kFrameHeadroom = 2 * kCacheLineBytes - kPayloadOffset;
// An odd number of cache lines, so that the heads of buffers spread over the cache's sets.
inline constexpr size_t kBufferBytes = 133 * kCacheLineBytes;
inline constexpr size_t kMaxFrameBytes = kBufferBytes - kFrameHeadroom;
static_assert(kMaxFrameBytes >= kMaxHeadBytes + kMaxPayloadBytes + kCrcBytes + kTssExtraBytes);

// Takes back the buffers that it lent. It must outlive them.
class BufferOwner {
 public:
  virtual void Release(void* token) = 0;

 protected:
  ~BufferOwner() = default;
};

// A borrowed buffer, which goes back to its owner when the handle is destroyed.
class Packet {
 public:
  Packet() = default;
  Packet(MutableBytes bytes, BufferOwner& owner, void* token)
      : bytes_(bytes), owner_(&owner), token_(token) {}
  Packet(Packet&& other) noexcept
      : bytes_(other.bytes_),
        detached_(other.detached_),
        owner_(std::exchange(other.owner_, nullptr)),
        token_(other.token_) {}
  Packet& operator=(Packet&& other) noexcept {
    Reset();
    bytes_ = other.bytes_;
    detached_ = other.detached_;
    owner_ = std::exchange(other.owner_, nullptr);
    token_ = other.token_;
    return *this;
  }
  ~Packet() { Reset(); }

  void Reset() {
    if (owner_ != nullptr) std::exchange(owner_, nullptr)->Release(token_);
  }
  // Returns the token, whose release is now the caller's.
  void* Disown() {
    owner_ = nullptr;
    return token_;
  }
  void Narrow(size_t offset, size_t size) { bytes_ = bytes_.subspan(offset, size); }
  void Detach(Bytes payload) { detached_ = payload; }

  explicit operator bool() const { return owner_ != nullptr; }
  MutableBytes bytes() const { return bytes_; }
  // A received frame's payload, if it lies apart. It belongs at kPayloadOffset of bytes().
  Bytes detached() const { return detached_; }
  size_t frame_bytes() const { return bytes_.size() + detached_.size(); }
  const BufferOwner* owner() const { return owner_; }
  void* token() const { return token_; }

 private:
  MutableBytes bytes_;
  Bytes detached_;
  BufferOwner* owner_ = nullptr;
  void* token_ = nullptr;
};

// Buffers of one size that start on a cache line. One thread uses a pool.
class BufferPool : public BufferOwner {
 public:
  virtual ~BufferPool() = default;
  // Empty when the pool is.
  virtual Packet Allocate() = 0;
  virtual size_t in_use() const = 0;
};

// A received frame on its way to a port. Its envelope has been read out and is ours to change; the
// one in the packet is stale.
struct Relayed {
  Envelope envelope;
  Packet packet;

  Bytes datagram() const {
    return packet.bytes().subspan(
        kEnvelopeBytes, envelope.frame_bytes() - kEnvelopeBytes - packet.detached().size());
  }
};

struct Payload {
  Bytes bytes;
  // If set, it holds the bytes and is never written again, so a port may share it.
  const Packet* buffer = nullptr;
  std::optional<PayloadCrc> crc;
};

// A frame to send, in three parts, so that its payload is copied at most once: by the port.
struct Frame {
  std::array<uint8_t, kMaxHeadBytes> head_storage;
  std::array<uint8_t, kCrcBytes> tail_storage;
  uint8_t head_bytes = 0;
  uint8_t tail_bytes = 0;
  Payload payload;
  uint32_t sdi = 0;  // Of the pod that it is sent for, where an endpoint serves several.

  Bytes head() const { return Bytes(head_storage).first(head_bytes); }
  Bytes tail() const { return Bytes(tail_storage).first(tail_bytes); }
  size_t size() const { return head_bytes + payload.bytes.size() + tail_bytes; }
  // Of a frame that we composed, so it needs no check. It has no MAC addresses.
  Envelope envelope() const {
    return {.traffic_class = head_storage[kIpTrafficClassOffset],
            .source = source(),
            .destination = destination(),
            .source_port = LoadBe<uint16_t>(head_storage, kUdpOffset),
            .destination_port = LoadBe<uint16_t>(head_storage, kUdpOffset + 2),
            .datagram_bytes = static_cast<uint16_t>(size() - kEnvelopeBytes)};
  }
  IpAddress source() const { return {LoadBe<uint32_t>(head_storage, kIpSourceOffset)}; }
  IpAddress destination() const { return {LoadBe<uint32_t>(head_storage, kIpDestinationOffset)}; }

  void CopyTo(uint8_t* out, bool with_payload = true) const {
    for (const Bytes part : {head(), with_payload ? payload.bytes : Bytes(), tail()})
      out = CopyBytes(part, out);
  }
};

}  // namespace weft
