#include "dataplane/endpoint/messages/operation.h"

#include <algorithm>

#include "dataplane/endpoint/messages/atomics.h"

namespace weft {
namespace {

// A longer send is not worth a target's memory, or a second copy.
constexpr size_t kLongestEagerSend = size_t{64} * 1024;

Opcode OpcodeOf(const weft_request& request) {
  const bool deferrable = request.length > kLongestEagerSend ||
                          (request.length > 0 && (request.flags & WEFT_DEFERRABLE) != 0);
  switch (request.verb) {
    case WEFT_SEND:
      if (request.mode == WEFT_UUD) return Opcode::kDatagramSend;
      return deferrable ? Opcode::kDeferrableSend : Opcode::kSend;
    case WEFT_TAGGED_SEND:
      return deferrable ? Opcode::kDeferrableTaggedSend : Opcode::kTaggedSend;
    case WEFT_WRITE:
      return Opcode::kWrite;
    case WEFT_READ:
      return Opcode::kRead;
    case WEFT_ATOMIC:
      return Opcode::kAtomic;
    case WEFT_FETCH_ATOMIC:
      return Opcode::kFetchingAtomic;
    default:
      return Opcode::kNoOp;
  }
}

}  // namespace

void Operation::Start(const weft_request& request, const Identity& identity) {
  request_ = request;
  identity_ = identity;
  mode_ = static_cast<Mode>(request.mode);
  const Opcode opcode = OpcodeOf(request);
  length_ = opcode == Opcode::kNoOp ? 0 : request.length;
  source_ = {static_cast<const uint8_t*>(request.buffer), length_};
  header_ = {.opcode = opcode,
             .delivery_complete = mode_ != Mode::kUud,
             .relative = (request.flags & WEFT_OTHER_JOB) == 0,
             .has_header_data = (request.flags & WEFT_IMMEDIATE) != 0,
             .message_id = static_cast<uint16_t>(mode_ == Mode::kUud ? 0 : identity.token),
             .job_id = identity.job_id,
             .initiator = identity.initiator,
             .request_length = length_};
  if (header_.has_header_data) header_.header_data = request.immediate;
  if (request.verb == WEFT_TAGGED_SEND) header_.match_bits = request.tag;
  if (request.verb >= WEFT_WRITE && request.verb <= WEFT_FETCH_ATOMIC) {
    header_.match_bits = request.key;
    header_.buffer_offset = request.offset;
  }
  if (IsDeferrable(opcode)) header_.buffer_offset = uint64_t{identity.token} << 32;
  if (mode_ == Mode::kUud) header_.buffer_offset = identity.datagram_number;
  atomic_.reset();
  if (opcode == Opcode::kAtomic || opcode == Opcode::kFetchingAtomic) PrepareAtomic();
  restart_.reset();
  Repeat();
}

void Operation::PrepareAtomic() {
  AtomicExtension& atomic = atomic_.emplace(AtomicExtension{
      static_cast<AtomicOp>(request_.atomic), static_cast<AtomicType>(request_.type)});
  const size_t element = ElementBytes(atomic.datatype);
  if (HasTwoOperands(atomic.operation)) {
    const auto low_bytes = [&](MutableBytes field) { return field.last(element).data(); };
    SwapElements(element, {static_cast<const uint8_t*>(request_.compare), element},
                 low_bytes(atomic.compare));
    SwapElements(element, source_, low_bytes(atomic.swap));
    header_.request_length = kTwoOperandAtomicBytes - kAtomicBytes;
    length_ = 0;
    return;
  }
  if (operands_.capacity() > std::max<size_t>(length_, identity_.payload_bytes)) operands_ = {};
  operands_.assign(length_, 0);
  if (atomic.operation != AtomicOp::kRead) SwapElements(element, source_, operands_.data());
  source_ = operands_;
}

void Operation::StartReadyToRestart(const weft_request& request, const Identity& identity,
                                    Restart restart) {
  Start(request, identity);
  header_.opcode = Opcode::kReadyToRestart;
  header_.match_bits = uint64_t{restart.initiator_token} << 32 | restart.target_token;
  header_.request_length = restart.bytes;
  restart_ = restart;
}

void Operation::Repeat() {
  if (restart_) {
    mode_ = Mode::kRud;  // Its place in the order was settled by its first header.
    header_.buffer_offset |= restart_->target_token;
    header_.request_length = length_ = restart_->bytes;
    restart_.reset();
  }
  posted_ = unanswered_ = unread_ = 0;
  accepted_ = atomic_ ? request_.length : length_;
  all_posted_ = heard_ = deferred_ = false;
  code_ = ReturnCode::kOk;
}

bool Operation::may_defer() const {
  return IsDeferrable(header_.opcode) && static_cast<uint32_t>(header_.buffer_offset) == 0;
}

bool Operation::HasPacket(double first_flight) const {
  return !all_posted_ && (heard_ || !may_defer() || posted_ < first_flight);
}

Message Operation::NextPacket() const {
  Message message{header_, {}, atomic_ ? &*atomic_ : nullptr};
  auto& header = std::get<SesRequest>(message.header);
  // A message that is cut short ends with an empty packet, so that its target can forget it.
  const uint32_t bytes = cut_short() ? 0 : std::min(length_ - posted_, identity_.payload_bytes);
  header.start_of_message = posted_ == 0;
  header.end_of_message = cut_short() || posted_ + bytes == length_;
  header.initiator_error = code_ != ReturnCode::kOk;
  header.payload_length = bytes;
  header.message_offset = posted_;
  if (!is_read()) message.payload.bytes = source_.subspan(posted_, bytes);
  return message;
}

void Operation::OnPosted(const SesRequest& packet) {
  posted_ += packet.payload_length;
  if (is_read()) unread_ += packet.payload_length;
  all_posted_ = packet.end_of_message;
  ++unanswered_;
}

uint32_t Operation::OnResponse(const SesRequest& packet, const SesResponse* response, Bytes data) {
  --unanswered_;
  heard_ = true;
  const uint32_t bytes = packet.payload_length;
  if (response != nullptr && !response->ok()) {
    NoteError(response->return_code);
    if (is_read()) unread_ -= std::min(unread_, bytes);
    return bytes;
  }
  if (is_read()) {
    // Unless it is here, the data comes in the return direction.
    const bool here = response != nullptr && response->opcode == ResponseOpcode::kWithData;
    return here ? OnReadData(*response, data).value_or(0) : 0;
  }
  if (header_.opcode == Opcode::kFetchingAtomic) {
    if (data.size() == request_.length) {
      SwapElements(data.size(), data, static_cast<uint8_t*>(request_.result));
    } else {
      NoteError(ReturnCode::kUnsupportedSize);
    }
  } else if (response != nullptr && response->modified_length < length_) {
    const bool header_kept = response->list == kOverflowList && response->modified_length == 0;
    deferred_ |= header_kept && may_defer();
    accepted_ = std::min(accepted_, response->modified_length);
  }
  return bytes;
}

std::optional<uint32_t> Operation::OnReadData(const SesResponse& response, Bytes data) {
  const uint32_t offset = response.message_offset;
  if (!is_read() || offset > posted_ || offset % identity_.payload_bytes != 0) return std::nullopt;
  const uint32_t bytes = std::min(posted_ - offset, identity_.payload_bytes);
  if (bytes > unread_) return std::nullopt;
  unread_ -= bytes;
  if (!response.ok() || data.size() != bytes) {
    NoteError(response.ok() ? ReturnCode::kUnsupportedSize : response.return_code);
  } else {
    std::copy(data.begin(), data.end(), static_cast<uint8_t*>(request_.buffer) + offset);
  }
  return bytes;
}

bool Operation::OnRestart(Restart restart) {
  if (!may_defer() || restart.initiator_token != identity_.token || restart.target_token == 0 ||
      restart.bytes > length_) {
    return false;
  }
  restart_ = restart;
  deferred_ = true;
  return true;
}

// The first error decides.
void Operation::NoteError(ReturnCode code) {
  if (code_ == ReturnCode::kOk) code_ = code;
}

Operation::Stage Operation::stage() const {
  if (!all_posted_ || unanswered_ > 0 || unread_ > 0) return Stage::kWorking;
  const bool finds_a_receive =
      header_.opcode == Opcode::kSend || header_.opcode == Opcode::kTaggedSend || may_defer();
  if (code_ == ReturnCode::kNoMatch && finds_a_receive) return Stage::kNoMatch;
  return deferred_ && code_ == ReturnCode::kOk ? Stage::kDeferred : Stage::kDone;
}

}  // namespace weft
