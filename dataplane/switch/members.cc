#include "dataplane/switch/members.h"

#include <openssl/crypto.h>

#include <algorithm>

namespace weft {

bool SameSecret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

void Members::Add(Pod& pod, EndpointAddress address, std::string ticket) {
  seats_[address.ip].push_back({address.port, &pod});
  tickets_[address] = std::move(ticket);
  ++pod.members;
}

void Members::Remove(EndpointAddress address) {
  if (tickets_.erase(address) == 0) return;
  auto& seats = seats_[address.ip];
  const auto* seat = std::ranges::find(seats, address.port, &Seat::port);
  --seat->pod->members;
  seats.erase(seat);
  if (seats.empty()) seats_.erase(address.ip);
}

std::vector<EndpointAddress> Members::Of(const Pod& pod) const {
  std::vector<EndpointAddress> addresses;
  for (auto site = seats_.begin(); addresses.size() < pod.members; ++site) {
    for (const Seat& seat : site->second) {
      if (seat.pod == &pod) addresses.push_back({site->first, seat.port});
    }
  }
  return addresses;
}

bool Members::HasTicket(EndpointAddress address, std::string_view ticket) const {
  const auto found = tickets_.find(address);
  return found != tickets_.end() && SameSecret(found->second, ticket);
}

}  // namespace weft
