// What the transport's users hand to it and get from it. A message is one packet.
#pragma once

#include <optional>

#include "dataplane/base/packet.h"
#include "dataplane/base/time.h"

namespace weft {

// Its payload is borrowed until it is acknowledged or its channel aborted.
struct Message {
  SesRequest header;  // The transport fills in message_id.
  Payload payload;
};

// Counts a channel's messages from 0.
using MessageId = int64_t;
using MaybeMessageId = Maybe<MessageId, -1>;

struct Delivery {
  EndpointAddress from;
  const SesRequest& header;
  Bytes payload;
  Packet& packet;  // Move from it to keep the payload.
};

struct Verdict {
  static Verdict Store() { return {true, std::nullopt}; }
  // Acknowledged, so that the sender stops, but not used.
  static Verdict Discard(Drop reason) { return {true, reason}; }
  // Answered with a NACK, so that the sender tries again later.
  static Verdict Refuse(Drop reason) { return {false, reason}; }

  bool acknowledge;
  MaybeDrop drop;
};

class MessageSink {
 public:
  // Sees each acknowledged message once, in any order. It may use channels but not destroy one.
  virtual Verdict OnMessage(Time now, const Delivery& delivery) = 0;

 protected:
  ~MessageSink() = default;
};

}  // namespace weft
