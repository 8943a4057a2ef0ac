#pragma once

#include <netinet/in.h>

#include "dataplane/base/os.h"
#include "proto/address.h"

namespace weft {

// The largest datagram, and so the largest run of segments that the kernel moves as one.
inline constexpr size_t kMaxDatagramBytes = 65507;
inline constexpr size_t kMaxSegments = 64;

sockaddr_in SocketAddress(IpAddress ip, uint16_t port);

struct UdpSocket {
  FileDescriptor fd;
  uint16_t port = 0;
  size_t receive_buffer_bytes = 0;
};

// Takes the first free endpoint port of `ip`, with GRO.
absl::StatusOr<UdpSocket> OpenReceiveSocket(IpAddress ip);
// Another on the same port. The port stays closed to OpenReceiveSocket.
absl::StatusOr<UdpSocket> OpenTwinSocket(IpAddress ip, const UdpSocket& first);
// Takes any free port of `ip`, and sets DF.
absl::StatusOr<UdpSocket> OpenSendSocket(IpAddress ip);

struct KernelRoute {
  IpAddress source;
  size_t mtu = 0;
};
// Asks the routing table; sends nothing.
absl::StatusOr<KernelRoute> RouteTo(IpAddress destination);

}  // namespace weft
