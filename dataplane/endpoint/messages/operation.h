#pragma once

#include <weft/transport.h>

#include <vector>

#include "dataplane/transport/message.h"

namespace weft {

// The answer to a deferred send: its target now has a buffer for it.
struct Restart {
  uint32_t initiator_token = 0;
  uint32_t target_token = 0;
  uint32_t bytes = 0;
};

// One request at its initiator, as a message: what is left to send, and what is still to come back.
class Operation {
 public:
  struct Identity {
    uint32_t job_id = 0;
    uint32_t initiator = 0;
    uint32_t token = 0;  // Its low 16 bits are the message id.
    uint32_t payload_bytes = 0;
    uint64_t datagram_number = 0;  // See DatagramFilter.
  };
  enum class Stage { kWorking, kDone, kNoMatch, kDeferred };

  // The request must be valid.
  void Start(const weft_request& request, const Identity& identity);
  void StartReadyToRestart(const weft_request& request, const Identity& identity, Restart restart);
  // Sends it again from the start, after kNoMatch or, with its restart, after kDeferred.
  void Repeat();

  // Whether NextPacket has one, given the bytes that may go out before the first response.
  bool HasPacket(double first_flight) const;
  bool all_posted() const { return all_posted_; }
  // Its payload_length is the bytes that it moves, there or back, even in a first packet.
  Message NextPacket() const;
  void OnPosted(const SesRequest& packet);

  // These return the bytes that no longer wait for anything.
  uint32_t OnResponse(const SesRequest& packet, const SesResponse* response, Bytes data);
  // Empty if it is no part of this read.
  std::optional<uint32_t> OnReadData(const SesResponse& response, Bytes data);
  // False if this is not the send that it names.
  bool OnRestart(Restart restart);

  Stage stage() const;
  const weft_request& request() const { return request_; }
  Mode mode() const { return mode_; }
  bool is_read() const { return header_.opcode == Opcode::kRead; }
  bool is_ready_to_restart() const { return header_.opcode == Opcode::kReadyToRestart; }
  const std::optional<Restart>& restart() const { return restart_; }
  uint32_t token() const { return identity_.token; }
  ReturnCode code() const { return code_; }
  uint32_t accepted_bytes() const { return accepted_; }

 private:
  void PrepareAtomic();
  bool may_defer() const;
  bool cut_short() const { return deferred_ || code_ != ReturnCode::kOk; }
  void NoteError(ReturnCode code);

  weft_request request_{};
  Identity identity_;
  Mode mode_ = Mode::kRud;
  SesRequest header_;  // What all its packets share.
  std::optional<AtomicExtension> atomic_;
  std::vector<uint8_t> operands_;
  Bytes source_;
  uint32_t length_ = 0;  // The bytes that its packets move.

  uint32_t posted_ = 0;
  bool all_posted_ = false;
  bool heard_ = false;
  uint32_t unanswered_ = 0;  // Packets.
  uint32_t unread_ = 0;      // Bytes that were asked for.
  uint32_t accepted_ = 0;
  ReturnCode code_ = ReturnCode::kOk;
  bool deferred_ = false;
  std::optional<Restart> restart_;
};

}  // namespace weft
