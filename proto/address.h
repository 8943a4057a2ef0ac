#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

namespace weft {

using MacAddress = std::array<uint8_t, 6>;

// The compiler inlines this, and calls memcmp for operator==.
inline bool SameMac(const MacAddress& a, const MacAddress& b) {
  return std::memcmp(a.data(), b.data(), a.size()) == 0;
}

struct IpAddress {
  uint32_t value = 0;  // IPv4, in host order.

  static std::optional<IpAddress> Parse(const std::string& text);
  std::string ToString() const;
  bool operator==(const IpAddress&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, IpAddress address) {
    return Hash::combine(std::move(hash), address.value);
  }
};

// The locally administered MAC of an interface that has no hardware.
MacAddress VirtualMac(IpAddress address);

inline constexpr uint16_t kUetPort = 4793;

// The source port is entropy, so it cannot say which endpoint of an IP address sent a packet.
// Endpoint i listens on kUetPort + i and owns the i-th range of PDC ids, which says it instead.
inline constexpr int kEndpointsPerAddress = 32;
inline constexpr int kPdcsPerEndpoint = 65536 / kEndpointsPerAddress;

struct EndpointAddress {
  IpAddress ip;
  uint16_t port = kUetPort;

  static EndpointAddress OwnerOf(IpAddress ip, uint16_t pdc) {
    return {ip, static_cast<uint16_t>(kUetPort + pdc / kPdcsPerEndpoint)};
  }
  // Empty unless `ip` is an address and `port` one of the endpoint ports.
  static std::optional<EndpointAddress> Parse(const std::string& ip, uint32_t port);

  bool has_endpoint_port() const {
    return port >= kUetPort && port < kUetPort + kEndpointsPerAddress;
  }
  uint16_t first_pdc() const { return (port - kUetPort) * kPdcsPerEndpoint; }
  std::string ToString() const;
  bool operator==(const EndpointAddress&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, EndpointAddress address) {
    return Hash::combine(std::move(hash), uint64_t{address.ip.value} << 16 | address.port);
  }
};

}  // namespace weft
