#pragma once

#include "dataplane/transport/endpoint.h"
#include "proto/chunk.h"

namespace weft {

// `buffer` and `crc` are as in Payload.
[[gnu::always_inline]] inline MaybeMessageId PostChunk(
    Channel& channel, const ChunkHeader& chunk, Bytes payload, const Packet* buffer = nullptr,
    const std::optional<PayloadCrc>& crc = std::nullopt) {
  return channel.PostWith([&](Message& message) {
    WriteRequest(chunk, payload.size(), message.header.emplace<SesRequest>());
    message.payload.bytes = payload;
    message.payload.buffer = buffer;
    message.payload.crc = crc;
    message.atomic = nullptr;
    message.waiter = nullptr;
  });
}

}  // namespace weft
