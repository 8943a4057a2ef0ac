#include "proto/address.h"

#include <arpa/inet.h>

#include "proto/bytes.h"

namespace weft {

std::optional<IpAddress> IpAddress::Parse(const std::string& text) {
  in_addr address{};
  if (inet_pton(AF_INET, text.c_str(), &address) != 1) return std::nullopt;
  return IpAddress{ntohl(address.s_addr)};
}

std::string IpAddress::ToString() const {
  const in_addr address{htonl(value)};
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &address, text.data(), text.size());
}

MacAddress VirtualMac(IpAddress address) {
  MacAddress mac{0x02, 0x00};
  StoreBe<uint32_t>(mac, 2, address.value);
  return mac;
}

std::optional<EndpointAddress> EndpointAddress::Parse(const std::string& ip, uint32_t port) {
  const std::optional<IpAddress> address = IpAddress::Parse(ip);
  if (!address || port > UINT16_MAX) return std::nullopt;
  const EndpointAddress endpoint{*address, static_cast<uint16_t>(port)};
  return endpoint.has_endpoint_port() ? std::optional(endpoint) : std::nullopt;
}

std::string EndpointAddress::ToString() const { return ip.ToString() + ":" + std::to_string(port); }

}  // namespace weft
