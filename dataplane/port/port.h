#pragma once

#include <span>
#include <vector>

#include "dataplane/base/packet.h"
#include "proto/drop.h"

namespace weft {

struct PortTraits {
  MacAddress mac{};
  size_t mtu = 0;
  size_t ingress_bytes = 0;  // How much can wait to be received. 0 if the link never overflows.
  size_t burst = 0;          // How many frames to move at once, at most kMaxBurst.
  bool must_poll = false;    // It cannot wake a sleeper.
  std::vector<uint16_t> source_ports;  // If not empty, it can send from these UDP ports only.
};

inline constexpr size_t kMaxBurst = 224;

// Moves Ethernet frames in bursts, for one thread. Nothing here blocks.
class Port {
 public:
  virtual ~Port() = default;

  // Returns how many it filled. They may be kept, but not past the port's own life.
  virtual size_t Receive(std::span<Packet> packets) = 0;
  // Takes every frame, and is done with their payloads on return. With no room it drops and counts.
  virtual void Send(std::span<const Frame> frames) = 0;
  // The same for frames that were received. It may take their packets instead of copying them.
  virtual void Relay(std::span<Relayed> frames);
  // How many frames Send has room for, where that is known.
  virtual size_t SendRoom() { return kMaxBurst; }
  // How full the queue of frames to receive is, from 0 to 1, where that is known.
  // Up to a half may read as 0.
  virtual double Backlog() const { return 0; }

  // Asks for wake_fd() to become readable on a frame. False if one already waits.
  virtual bool PrepareToSleep() { return true; }
  virtual int wake_fd() const { return -1; }
  virtual void OnWake(bool /*fd_was_ready*/) {}

  // Whether it is known that nothing more will come. It may find out only when it sleeps.
  virtual bool far_end_gone() const { return false; }

  // Received packets, still kept, whose memory is the port's own and not a pool's.
  virtual size_t lent() const { return 0; }

  const PortTraits& traits() const { return traits_; }
  const DropCounters& drops() const { return drops_; }

 protected:
  explicit Port(PortTraits traits) : traits_(std::move(traits)) {}
  void Count(Drop drop, uint64_t packets = 1) { drops_.Count(drop, packets); }

 private:
  PortTraits traits_;
  DropCounters drops_;
};

// Hands each packet of a burst to `handle`, then releases it unless that kept it.
template <typename Handler>
void Consume(std::span<Packet> burst, Handler handle) {
  for (size_t i = 0; i < burst.size(); ++i) {
    // The next one's headers arrive while this one's CRC is worked out.
    if (i + 1 < burst.size()) {
      const Bytes next = burst[i + 1].bytes();
      for (size_t at = 0; at < std::min(next.size(), 8 * kCacheLineBytes); at += kCacheLineBytes) {
        __builtin_prefetch(&next[at]);
      }
    }
    handle(burst[i]);
    burst[i].Reset();
  }
}

}  // namespace weft
