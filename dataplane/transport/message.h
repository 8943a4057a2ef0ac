// What the delivery sublayer's users hand to it and get from it, one packet at a time.
#pragma once

#include <optional>

#include "dataplane/base/packet.h"
#include "dataplane/base/time.h"

namespace weft {

enum class Mode : uint8_t { kRud, kRod, kRudi, kUud };

// Learns what became of a packet. It may not call back into the transport.
class Waiter {
 public:
  // Once for each packet. `response` is null for the default one, and for UUD, which has none.
  virtual void OnResponse(Time now, const SesRequest& request, const SesResponse* response,
                          Bytes data) = 0;
  // The packet's PDC has ended, and nothing on it will be answered.
  virtual void OnFatalNack(NackCode code) = 0;

 protected:
  ~Waiter() = default;
};

// What it points to is borrowed until it is acknowledged or, with a waiter, answered; or until its
// channel is aborted.
struct Message {
  // The transport fills in a request's message_id if that is 0. A response carries read data.
  std::variant<SesRequest, SesResponse> header;
  Payload payload;
  const AtomicExtension* atomic = nullptr;
  Waiter* waiter = nullptr;

  size_t ses_bytes() const {
    if (std::holds_alternative<SesResponse>(header)) return kResponseWithDataBytes;
    return kStandardRequestBytes + (atomic != nullptr ? atomic->bytes() : 0);
  }

  // If it carries read data from `memory`, it becomes an error that carries none.
  void Revoke(Bytes memory) {
    auto* response = std::get_if<SesResponse>(&header);
    const auto offset = reinterpret_cast<uintptr_t>(payload.bytes.data()) -
                        reinterpret_cast<uintptr_t>(memory.data());
    if (response == nullptr || payload.bytes.empty() || offset >= memory.size()) return;
    response->return_code = ReturnCode::kBadKey;
    response->payload_length = 0;
    payload = {};
  }
};

// Counts a channel's messages from 0.
using MessageId = int64_t;
using MaybeMessageId = Maybe<MessageId, -1>;

// Any response but the default.
struct Reply {
  SesResponse header;
  Bytes data;  // Copied if it fits an ACK. If not, borrowed until Endpoint::Revoke.
};

struct Delivery {
  EndpointAddress from;
  const SesRequest& header;
  Bytes payload;
  Packet& packet;  // Move from it to keep the payload.
  Reply& reply;    // Fill it to answer with Verdict::Respond.
  const AtomicExtension* atomic = nullptr;
  Mode mode = Mode::kRud;
  uint16_t pdc = 0;  // Ours. A message id is unique only within it.
  bool resent = false;
};

struct Verdict {
  enum class Answer : uint8_t { kDefault, kReply, kNack };

  static Verdict Store() { return {Answer::kDefault, std::nullopt}; }
  // Acknowledged, so that the sender stops, but not used.
  static Verdict Discard(Drop reason) { return {Answer::kDefault, reason}; }
  // Answered with a NACK, so that the sender tries again later.
  static Verdict Refuse(Drop reason) { return {Answer::kNack, reason}; }
  // The reply is guaranteed to reach the initiator.
  static Verdict Respond(MaybeDrop drop = std::nullopt) { return {Answer::kReply, drop}; }

  Answer answer;
  MaybeDrop drop;
};

// It may use channels but not destroy one.
class MessageSink {
 public:
  // Sees each packet that it does not refuse as its mode promises: on RUD once, in any order.
  virtual Verdict OnMessage(Time now, const Delivery& delivery) = 0;
  // What a read on one of our channels has brought back.
  virtual MaybeDrop OnReadData(Time /*now*/, EndpointAddress /*from*/,
                               const SesResponse& /*response*/, Bytes /*data*/) {
    return Drop::kUnsupported;
  }

 protected:
  ~MessageSink() = default;
};

}  // namespace weft
