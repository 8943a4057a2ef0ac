// The headers of UET's packet delivery sublayer. Field names follow the specification.
#pragma once

#include <optional>
#include <variant>

#include "proto/bytes.h"
#include "proto/drop.h"
#include "proto/psn.h"

namespace weft {

inline constexpr size_t kPdsRequestBytes = 12;
inline constexpr size_t kCreditTargetBytes = 4;  // What a request with CC adds.

enum class NextHeader : uint8_t {
  kNone = 0,
  kSmallRequest = 1,
  kMediumRequest = 2,
  kStandardRequest = 3,
  kResponse = 4,
  kResponseWithData = 5,
  kSmallResponseWithData = 6,
};

// Names the receiver's PDC: by its id, or, before that is known, by the PSN it started at.
struct PdcTarget {
  bool syn = false;
  uint16_t dpdcid = 0;       // Unless syn.
  bool use_rsv_pdc = false;  // If syn.
  uint16_t psn_offset = 0;   // If syn.
  bool operator==(const PdcTarget&) const = default;
};

struct CreditTarget {
  uint8_t ccc_id = 0;
  uint32_t credit_target = 0;
  bool operator==(const CreditTarget&) const = default;
};

// RUD or ROD.
struct PdsRequest {
  bool ordered = false;
  bool retx = false;
  bool ack_requested = false;
  int16_t clear_psn_offset = 0;
  Psn psn;
  uint16_t spdcid = 0;
  PdcTarget target;
  std::optional<CreditTarget> credit;
  bool operator==(const PdsRequest&) const = default;
};

enum class AckRequest : uint8_t { kNothing = 0, kClear = 1, kClose = 2 };

struct NsccState {
  uint16_t service_time = 0;  // In 128 ns; 0 is not measured and 0xffff too long to say.
  bool restore_cwnd = false;
  uint8_t rcv_cwnd_pend = 0;
  uint32_t rcvd_bytes = 0;  // In 256 B, modulo 2^24.
  uint16_t ooo_count = 0;
  bool operator==(const NsccState&) const = default;
};

struct CreditState {
  uint32_t credit = 0;  // In 256 B, modulo 2^24.
  uint16_t ooo_count = 0;
  bool operator==(const CreditState&) const = default;
};

// What ACK_CC and ACK_CCX add to an ACK.
struct AckExtension {
  uint8_t mpr = 0;  // In 128 packets.
  int16_t sack_psn_offset = 0;
  uint64_t sack_bitmap = 0;
  // At most one; neither for any other kind of congestion state.
  std::optional<NsccState> nscc;
  std::optional<CreditState> credit;
  bool operator==(const AckExtension&) const = default;
};

struct PdsAck {
  bool marked = false;
  bool retx = false;
  bool answers_probe = false;
  AckRequest request = AckRequest::kNothing;
  int16_t ack_psn_offset = 0;  // The probe's opaque value if answers_probe.
  Psn cack_psn;
  uint16_t spdcid = 0;
  uint16_t dpdcid = 0;
  std::optional<AckExtension> cc;
  bool operator==(const PdsAck&) const = default;
};

// The codes that Weft sends or treats specially; any value may arrive.
enum class NackCode : uint8_t {
  kTrimmed = 0x01,
  kTrimmedLastHop = 0x02,
  kNoPdcAvailable = 0x04,
  kNoResource = 0x0a,
  kPsnOutsideWindow = 0x0b,
  kRodOutOfOrder = 0x0d,
  kInvalidDpdcid = 0x0e,
  kPdcHeaderMismatch = 0x0f,
  kClosing = 0x10,
  kClosingInError = 0x11,
  kPacketNotReceived = 0x12,
  kGuaranteedResponseUnavailable = 0x13,
  kInvalidSyn = 0x15,
  kPdcModeMismatch = 0x16,
  kNewStartPsn = 0x17,
  kUnexpectedEvent = 0x19,
  kReceiverInferredLoss = 0x1a,
  kExperimentalFatal = 0xff,
};

struct PdsNack {
  bool marked = false;
  bool retx = false;
  bool about_rudi = false;
  NackCode code{};
  uint8_t vendor_code = 0;
  Psn psn;
  uint16_t spdcid = 0;
  uint16_t dpdcid = 0;
  uint32_t payload = 0;
  bool operator==(const PdsNack&) const = default;
};

enum class ControlType : uint8_t {
  kNoop = 0,
  kAckRequest = 1,
  kClearCommand = 2,
  kClearRequest = 3,
  kCloseCommand = 4,
  kCloseRequest = 5,
  kProbe = 6,
  kCredit = 7,
  kCreditRequest = 8,
  kNegotiation = 9,
};

struct PdsControl {
  ControlType type = ControlType::kNoop;
  bool ordered = false;
  bool retx = false;
  bool ack_requested = false;
  uint16_t probe_opaque = 0;
  Psn psn;
  uint16_t spdcid = 0;
  PdcTarget target;
  uint32_t payload = 0;
  bool operator==(const PdsControl&) const = default;
};

struct PdsRudi {
  bool is_response = false;
  bool marked = false;
  bool retx = false;
  uint32_t pkt_id = 0;
  bool operator==(const PdsRudi&) const = default;
};

struct PdsUud {
  bool operator==(const PdsUud&) const = default;
};

using PdsHeader = std::variant<PdsRequest, PdsAck, PdsNack, PdsControl, PdsRudi, PdsUud>;

struct ParsedPds {
  PdsHeader header;
  NextHeader next = NextHeader::kNone;
  size_t bytes = 0;
};

MaybeDrop ParsePds(Bytes bytes, ParsedPds& out);

// Returns the header's size. An ACK with an extension goes out as ACK_CC.
size_t WritePds(const PdsHeader& header, NextHeader next, MutableBytes out);

}  // namespace weft
