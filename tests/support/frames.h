#pragma once

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <vector>

#include "dataplane/transport/framing.h"
#include "proto/chunk.h"

namespace weft::test {

using Wire = std::vector<uint8_t>;

inline Wire FromHex(const std::string& text) {
  const std::string bytes = absl::HexStringToBytes(absl::StrReplaceAll(text, {{" ", ""}}));
  return {bytes.begin(), bytes.end()};
}

inline Wire Flatten(const Frame& frame) {
  Wire wire(frame.size());
  frame.CopyTo(wire.data());
  return wire;
}

// A frame with its CRC, addressed as on a lab's links.
inline Wire FrameOf(const Path& path, const Outbound& packet) {
  Frame frame;
  Compose(path, packet, frame);
  Seal({&frame, 1});
  WriteMacs(VirtualMac(path.destination.ip), VirtualMac(path.source), frame.head_storage);
  return Flatten(frame);
}

// The header of this kind in a frame, if it is whole and has one.
template <typename Header>
std::optional<Header> HeaderIn(const Wire& wire) {
  Inbound inbound;
  if (Unseal(wire, {}, inbound)) return std::nullopt;
  const Header* header = std::get_if<Header>(&inbound.pds.header);
  return header != nullptr ? std::optional(*header) : std::nullopt;
}

inline SesRequest ToRequest(const ChunkHeader& chunk, size_t payload_bytes) {
  SesRequest request;
  WriteRequest(chunk, payload_bytes, request);
  return request;
}

}  // namespace weft::test
