#pragma once

#include <absl/container/inlined_vector.h>

#include "dataplane/switch/pod.h"

namespace weft {

// The time that it takes says nothing of either.
bool SameSecret(std::string_view a, std::string_view b);

// Which pod each endpoint belongs to, and so which frames may go where. A frame names its source
// only by IP address, which members of several pods may share.
class Members {
 public:
  struct Passage {
    Pod* pod = nullptr;  // Whose frame it is. Null if its source is nobody's.
    MaybeDrop drop;
  };

  // The address must be free.
  void Add(Pod& pod, EndpointAddress address, std::string ticket);
  void Remove(EndpointAddress address);
  std::vector<EndpointAddress> Of(const Pod& pod) const;

  // Null for a stranger.
  Pod* PodOf(EndpointAddress address) const;
  bool HasTicket(EndpointAddress address, std::string_view ticket) const;

  // `sealed_in` is what SealedIn makes of the frame.
  Passage ToSwitch(IpAddress source, uint32_t sealed_in) const;
  Passage Between(IpAddress source, EndpointAddress destination, uint32_t sealed_in) const;

 private:
  struct Seat {
    uint16_t port = 0;
    Pod* pod = nullptr;
  };

  std::span<const Seat> SeatsAt(IpAddress ip) const {
    const auto found = seats_.find(ip);
    return found != seats_.end() ? std::span(found->second) : std::span<const Seat>();
  }

  absl::flat_hash_map<IpAddress, absl::InlinedVector<Seat, 1>> seats_;
  absl::flat_hash_map<EndpointAddress, std::string> tickets_;
};

inline Pod* Members::PodOf(EndpointAddress address) const {
  for (const Seat& seat : SeatsAt(address.ip)) {
    if (seat.port == address.port) return seat.pod;
  }
  return nullptr;
}

inline Members::Passage Members::ToSwitch(IpAddress source, uint32_t sealed_in) const {
  const std::span<const Seat> seats = SeatsAt(source);
  if (seats.empty()) return {nullptr, Drop::kNoPod};
  for (const Seat& seat : seats) {
    if (seat.pod->sealed_in() == sealed_in) return {seat.pod};
  }
  return {seats[0].pod, MismatchOf(sealed_in)};
}

inline Members::Passage Members::Between(IpAddress source, EndpointAddress destination,
                                         uint32_t sealed_in) const {
  const std::span<const Seat> seats = SeatsAt(source);
  if (seats.empty()) return {nullptr, Drop::kNoPod};
  Pod* pod = PodOf(destination);
  for (const Seat& seat : seats) {
    if (seat.pod != pod) continue;
    return {pod, pod->sealed_in() == sealed_in ? MaybeDrop() : MismatchOf(sealed_in)};
  }
  return {seats[0].pod, pod == nullptr ? Drop::kNoRoute : Drop::kOtherPod};
}

}  // namespace weft
