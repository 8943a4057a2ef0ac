#include "dataplane/endpoint/messages/target.h"

#include <algorithm>

#include "dataplane/endpoint/messages/atomics.h"

namespace weft {
namespace {

constexpr size_t kMostArrivals = 16384;
constexpr Failure kAborted{WEFT_ERR_REFUSED, "the sender gave the message up"};

// A first packet's is 0 as parsed.
uint64_t EndOf(const Delivery& delivery) {
  return uint64_t{delivery.header.message_offset} + delivery.payload.size();
}

bool IsWithinMessage(const Delivery& delivery) {
  const SesRequest& header = delivery.header;
  return EndOf(delivery) <= header.request_length &&
         (header.start_of_message || header.payload_length == delivery.payload.size());
}

bool ModeCarries(const Delivery& delivery) {
  const SesRequest& header = delivery.header;
  const bool datagram = header.opcode == Opcode::kDatagramSend;
  if (delivery.mode == Mode::kUud)
    return datagram && header.start_of_message && header.end_of_message;
  if (delivery.mode != Mode::kRudi) return !datagram;
  return header.opcode == Opcode::kRead ||
         (header.opcode == Opcode::kWrite && !header.has_header_data);
}

uint32_t FlagsFor(const Delivery& delivery, uint32_t rights) {
  return rights | FlagIf(delivery.mode == Mode::kRudi, WEFT_IDEMPOTENT);
}

SesResponse& ReplyTo(const Delivery& delivery, ResponseOpcode opcode) {
  delivery.reply = {DefaultResponse(delivery.header)};
  delivery.reply.header.opcode = opcode;
  return delivery.reply.header;
}

Verdict Reject(const Delivery& delivery, ReturnCode code, Drop reason = Drop::kRefused) {
  SesResponse& response = ReplyTo(delivery, ResponseOpcode::kResponse);
  response.return_code = code;
  response.modified_length = 0;
  return Verdict::Respond(code == ReturnCode::kNoMatch ? Drop::kNoReceive : reason);
}

Verdict Malformed(const Delivery& delivery) {
  return Reject(delivery, ReturnCode::kUnsupportedSize, Drop::kBadMessage);
}

Verdict VerdictOf(const Delivery& delivery, ReturnCode code) {
  return code == ReturnCode::kOk ? Verdict::Store() : Reject(delivery, code);
}

Verdict ReplyWithData(const Delivery& delivery, Bytes data, uint32_t message_bytes) {
  SesResponse& response = ReplyTo(delivery, ResponseOpcode::kWithData);
  response.read_request_message_id = delivery.header.message_id;
  response.payload_length = data.size();
  response.message_offset = delivery.header.message_offset;
  response.modified_length = message_bytes;
  delivery.reply.data = data;
  return Verdict::Respond();
}

}  // namespace

Verdict Target::OnMessage(const Delivery& delivery) {
  const SesRequest& header = delivery.header;
  if (header.version != 0 || !ModeCarries(delivery)) {
    return Reject(delivery, ReturnCode::kUnsupportedOp, Drop::kUnsupported);
  }
  if (closed_) return Reject(delivery, ReturnCode::kUndeliverable);
  if (delivery.mode == Mode::kUud && !datagrams_.IsNew(delivery.from, header.buffer_offset)) {
    return Verdict::Discard(Drop::kDuplicate);
  }
  switch (header.opcode) {
    case Opcode::kWrite:
    case Opcode::kSend:
    case Opcode::kTaggedSend:
    case Opcode::kDatagramSend:
    case Opcode::kDeferrableSend:
    case Opcode::kDeferrableTaggedSend:
      return IsWithinMessage(delivery) ? OnData(delivery) : Malformed(delivery);
    case Opcode::kRead:
      return OnRead(delivery);
    case Opcode::kAtomic:
    case Opcode::kFetchingAtomic:
      return IsWithinMessage(delivery) ? OnAtomic(delivery) : Malformed(delivery);
    case Opcode::kReadyToRestart:
      return OnReadyToRestart(delivery);
    case Opcode::kMessageError:
      return OnMessageError(delivery);
    case Opcode::kNoOp:
      return VerdictOf(delivery, Authorise(header, config_.job_id, true));
    default:
      return Reject(delivery, ReturnCode::kUnsupportedOp, Drop::kUnsupported);
  }
}

Verdict Target::OnRead(const Delivery& delivery) {
  const SesRequest& header = delivery.header;
  if (header.message_offset > header.request_length) return Malformed(delivery);
  const Regions::Access access =
      regions_.Resolve(header, header.request_length, FlagsFor(delivery, WEFT_READABLE));
  if (access.code != ReturnCode::kOk) return Reject(delivery, access.code);
  if (header.initiator_error) return Reject(delivery, ReturnCode::kInitiatorError);
  const Bytes rest = access.bytes.subspan(header.message_offset);
  return ReplyWithData(delivery, rest.first(std::min<size_t>(rest.size(), config_.payload_bytes)),
                       header.request_length);
}

Verdict Target::OnAtomic(const Delivery& delivery) {
  const SesRequest& header = delivery.header;
  const AtomicExtension& atomic = *delivery.atomic;
  const ReturnCode known = CheckAtomic(atomic.operation, atomic.datatype);
  if (known != ReturnCode::kOk) return Reject(delivery, known);

  const size_t element = ElementBytes(atomic.datatype);
  const bool in_header = HasTwoOperands(atomic.operation);
  const bool fetches = header.opcode == Opcode::kFetchingAtomic;
  const size_t length = in_header ? element : header.request_length;
  const size_t bytes = in_header ? element : delivery.payload.size();
  if ((length | bytes | header.message_offset) % element != 0 ||
      ((in_header || fetches) &&
       (!header.start_of_message || length != element || bytes != element))) {
    return Reject(delivery, ReturnCode::kAtomicUnsupportedSize);
  }
  const Regions::Access access = regions_.Resolve(header, length, WEFT_READABLE | WEFT_WRITABLE);
  if (access.code != ReturnCode::kOk) return Reject(delivery, access.code);
  if (reinterpret_cast<uintptr_t>(access.bytes.data()) % element != 0) {
    return Reject(delivery, ReturnCode::kAtomicUnaligned);
  }
  const MutableBytes fetched = MutableBytes(fetched_).first(fetches ? element : 0);
  ApplyAtomic(atomic, delivery.payload, access.bytes.subspan(header.message_offset, bytes),
              fetched);
  return fetches ? ReplyWithData(delivery, fetched, element) : Verdict::Store();
}

// The token, with the address that the send went to, is all the authority that it needs.
Verdict Target::OnReadyToRestart(const Delivery& delivery) {
  const SesRequest& header = delivery.header;
  if (header.buffer_offset != 0) return Reject(delivery, ReturnCode::kUnsupportedOp);
  const Restart restart{static_cast<uint32_t>(header.match_bits >> 32),
                        static_cast<uint32_t>(header.match_bits), header.request_length};
  return VerdictOf(delivery, initiator_.OnReadyToRestart(delivery.from, restart)
                                 ? ReturnCode::kOk
                                 : ReturnCode::kNoMatch);
}

Verdict Target::OnMessageError(const Delivery& delivery) {
  if (auto node = arrivals_.extract(Key{delivery.from, delivery.pdc, delivery.header.message_id})) {
    node.mapped().code = ReturnCode::kInitiatorError;
    End(delivery.from, node.mapped());
  }
  return Verdict::Store();
}

Verdict Target::OnData(const Delivery& delivery) {
  const SesRequest& header = delivery.header;
  Arrival alone{header.opcode, header.request_length};
  if (delivery.mode == Mode::kRudi) {
    Store(delivery, alone);
    return VerdictOf(delivery, alone.code);
  }
  const bool is_alone = header.start_of_message && header.end_of_message;
  const Key key{delivery.from, delivery.pdc, header.message_id};
  auto found = is_alone ? arrivals_.end() : arrivals_.find(key);
  const bool is_new = found == arrivals_.end();
  const bool has_immediate = header.has_header_data || (!is_new && found->second.immediate);
  if (header.opcode == Opcode::kWrite && has_immediate &&
      !completions_.HasRoom(WEFT_REMOTE_WRITE)) {
    return Verdict::Refuse(Drop::kNoBuffer);
  }
  if (is_new) {
    if (!is_alone && arrivals_.size() == kMostArrivals) return Verdict::Refuse(Drop::kNoBuffer);
    if (!Begin(delivery, alone)) return Verdict::Refuse(Drop::kNoReceive);
    if (!is_alone) found = arrivals_.emplace(key, alone).first;
  }
  Arrival& arrival = is_alone ? alone : found->second;
  if (arrival.opcode != header.opcode || arrival.length != header.request_length) {
    return Malformed(delivery);
  }

  Store(delivery, arrival);
  const Verdict verdict = Answer(delivery, arrival);
  if (arrival.end && arrival.received >= *arrival.end) {
    End(delivery.from, arrival);
    if (!is_alone) arrivals_.erase(found);
  }
  return verdict;
}

bool Target::Begin(const Delivery& delivery, Arrival& arrival) {
  const SesRequest& header = delivery.header;
  if (header.opcode == Opcode::kWrite) return true;
  arrival.code = Authorise(header, config_.job_id, config_.admits_any_job);
  if (arrival.code != ReturnCode::kOk) return true;

  const bool deferrable = IsDeferrable(header.opcode);
  if (const auto target_token = static_cast<uint32_t>(header.buffer_offset);
      deferrable && target_token != 0) {
    arrival.landing = matcher_.PlaceRestarted(delivery.from, target_token, header.request_length);
    if (!arrival.landing) arrival.code = ReturnCode::kNoMatch;
    return true;
  }
  const bool tagged =
      header.opcode == Opcode::kTaggedSend || header.opcode == Opcode::kDeferrableTaggedSend;
  Matcher::Send send{delivery.from, tagged, header.job_id != config_.job_id,
                     tagged ? header.match_bits : 0, header.request_length};
  if (deferrable && header.request_length > 0) send.token = header.buffer_offset >> 32;
  const Matcher::Placement placement = matcher_.Place(send);
  if (placement.kind == Matcher::Placement::kLanding) arrival.landing = placement.ticket;
  arrival.deferred = placement.kind == Matcher::Placement::kDeferred;
  if (placement.kind != Matcher::Placement::kNoRoom) return true;
  arrival.code = ReturnCode::kNoMatch;
  return delivery.mode != Mode::kRod;  // Sent again later, it would lose its place in the order.
}

void Target::Store(const Delivery& delivery, Arrival& arrival) {
  const SesRequest& header = delivery.header;
  arrival.silent_sweeps = 0;
  arrival.received += delivery.payload.size();
  if (header.end_of_message) arrival.end = EndOf(delivery);
  if (header.start_of_message && header.has_header_data) arrival.immediate = header.header_data;
  if (arrival.code != ReturnCode::kOk || arrival.deferred) return;
  if (header.initiator_error || arrival.end.value_or(arrival.length) < arrival.length) {
    if (delivery.mode != Mode::kRudi) arrival.code = ReturnCode::kInitiatorError;
    return;
  }
  MutableBytes room;
  if (arrival.landing) {
    room = (*arrival.landing)->bytes;
  } else {
    // Looked up for each packet, since the region can go in the middle of a message.
    const Regions::Access access =
        regions_.Resolve(header, header.request_length, FlagsFor(delivery, WEFT_WRITABLE));
    arrival.code = access.code;
    room = access.bytes;
  }
  if (header.message_offset >= room.size()) return;
  room = room.subspan(header.message_offset);
  std::copy_n(delivery.payload.begin(), std::min(delivery.payload.size(), room.size()),
              room.begin());
}

Verdict Target::Answer(const Delivery& delivery, const Arrival& arrival) const {
  if (arrival.code != ReturnCode::kOk) return Reject(delivery, arrival.code);
  if (!arrival.deferred) {
    if (!arrival.landing || !arrival.end || arrival.received < *arrival.end)
      return Verdict::Store();
    const Matcher::Landing& landing = **arrival.landing;
    if (!landing.unexpected && landing.bytes.size() == arrival.length) return Verdict::Store();
  }
  SesResponse& response = ReplyTo(delivery, ResponseOpcode::kResponse);
  response.list =
      arrival.deferred || (*arrival.landing)->unexpected ? kOverflowList : kExpectedList;
  response.modified_length = arrival.deferred ? 0 : (*arrival.landing)->bytes.size();
  return Verdict::Respond();
}

void Target::End(EndpointAddress from, const Arrival& arrival) {
  const bool whole = arrival.code == ReturnCode::kOk;
  if (arrival.landing && !whole) return matcher_.Cancel(*arrival.landing, kAborted);
  if (arrival.landing) {
    (*arrival.landing)->send.immediate = arrival.immediate;
    return matcher_.Finish(*arrival.landing);
  }
  if (!whole || arrival.opcode != Opcode::kWrite || !arrival.immediate) return;
  completions_.Reserve(WEFT_REMOTE_WRITE);
  completions_.Add({.verb = WEFT_REMOTE_WRITE,
                    .peer = ToHandle(from),
                    .length = arrival.length,
                    .immediate = *arrival.immediate,
                    .flags = WEFT_IMMEDIATE});
}

std::vector<EndpointAddress> Target::Sweep(int sweeps) {
  std::vector<EndpointAddress> silent;
  for (auto& [key, arrival] : arrivals_) {
    if (++arrival.silent_sweeps > sweeps) silent.push_back(std::get<EndpointAddress>(key));
  }
  return silent;
}

void Target::Cancel(EndpointAddress peer, Failure failure) {
  absl::erase_if(arrivals_, [&](const auto& entry) {
    if (std::get<EndpointAddress>(entry.first) != peer) return false;
    if (entry.second.landing) matcher_.Cancel(*entry.second.landing, failure);
    return true;
  });
}

}  // namespace weft
