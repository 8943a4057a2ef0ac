#include "proto/pds.h"

#include <array>

namespace weft {
namespace {

enum Type : uint8_t {
  kTss = 1,
  kRud = 2,
  kRod = 3,
  kRudiRequest = 4,
  kRudiResponse = 5,
  kUud = 6,
  kAck = 7,
  kAckCc = 8,
  kAckCcx = 9,
  kNack = 10,
  kControl = 11,
  kNackCcx = 12,
  kRudCc = 13,
  kRodCc = 14,
};
constexpr std::array<uint8_t, 15> kBytesOfType = {0,  0,  12, 12, 8,  8,  4, 12,
                                                  32, 40, 16, 16, 32, 16, 16};

// Masks in the first 16-bit word. Their meaning depends on the type.
constexpr unsigned kMarked = 0x20, kIsRod = 0x20, kRetx = 0x10;
constexpr unsigned kAckRequested = 0x08, kProbe = 0x08, kAboutRudi = 0x08, kSyn = 0x04;

// Implementations disagree on where use_rsv_pdc lies, so both places are accepted.
constexpr unsigned kUseReserved = 0x1000, kUseReservedElsewhere = 0x8000;
constexpr unsigned kPsnOffsetMask = 0x0fff;
constexpr uint32_t kLow24 = 0xffffff;
constexpr unsigned kNsccType = 0, kCreditType = 1;

PdcTarget ParseTarget(unsigned flags, Bytes bytes) {
  const auto word = LoadBe<uint16_t>(bytes, 10);
  if ((flags & kSyn) == 0) return {.dpdcid = word};
  return {.syn = true,
          .use_rsv_pdc = (word & (kUseReserved | kUseReservedElsewhere)) != 0,
          .psn_offset = static_cast<uint16_t>(word & kPsnOffsetMask)};
}

void ParseRequest(unsigned type, unsigned flags, Bytes bytes, PdsRequest& request) {
  request.ordered = type == kRod || type == kRodCc;
  request.retx = (flags & kRetx) != 0;
  request.ack_requested = (flags & kAckRequested) != 0;
  request.clear_psn_offset = LoadBe<int16_t>(bytes, 2);
  request.psn = Psn(LoadBe<uint32_t>(bytes, 4));
  request.spdcid = LoadBe<uint16_t>(bytes, 8);
  request.target = ParseTarget(flags, bytes);
  if (type == kRudCc || type == kRodCc) {
    request.credit = {bytes[12], LoadBe<uint32_t>(bytes, 12) & kLow24};
  }
}

PdsAck ParseAck(unsigned type, unsigned flags, Bytes bytes) {
  PdsAck ack{
      .marked = (flags & kMarked) != 0,
      .retx = (flags & kRetx) != 0,
      .answers_probe = (flags & kProbe) != 0,
      .request = static_cast<AckRequest>(flags >> 1 & 3),
      .ack_psn_offset = LoadBe<int16_t>(bytes, 2),
      .cack_psn = Psn(LoadBe<uint32_t>(bytes, 4)),
      .spdcid = LoadBe<uint16_t>(bytes, 8),
      .dpdcid = LoadBe<uint16_t>(bytes, 10),
  };
  if (type == kAck) return ack;
  ack.cc = {.mpr = bytes[13],
            .sack_psn_offset = LoadBe<int16_t>(bytes, 14),
            .sack_bitmap = LoadBe<uint64_t>(bytes, 16)};
  if (type == kAckCc && bytes[12] >> 4 == kNsccType) {
    ack.cc->nscc = {.service_time = LoadBe<uint16_t>(bytes, 24),
                    .restore_cwnd = (bytes[26] & 0x80) != 0,
                    .rcv_cwnd_pend = static_cast<uint8_t>(bytes[26] & 0x7f),
                    .rcvd_bytes = LoadBe<uint32_t>(bytes, 26) & kLow24,
                    .ooo_count = LoadBe<uint16_t>(bytes, 30)};
  } else if (type == kAckCc && bytes[12] >> 4 == kCreditType) {
    ack.cc->credit = {LoadBe<uint32_t>(bytes, 24) >> 8, LoadBe<uint16_t>(bytes, 30)};
  }
  return ack;
}

PdsNack ParseNack(unsigned flags, Bytes bytes) {
  return {
      .marked = (flags & kMarked) != 0,
      .retx = (flags & kRetx) != 0,
      .about_rudi = (flags & kAboutRudi) != 0,
      .code = static_cast<NackCode>(bytes[2]),
      .vendor_code = bytes[3],
      .psn = Psn(LoadBe<uint32_t>(bytes, 4)),
      .spdcid = LoadBe<uint16_t>(bytes, 8),
      .dpdcid = LoadBe<uint16_t>(bytes, 10),
      .payload = LoadBe<uint32_t>(bytes, 12),
  };
}

PdsControl ParseControl(unsigned subtype, unsigned flags, Bytes bytes) {
  return {
      .type = static_cast<ControlType>(subtype),
      .ordered = (flags & kIsRod) != 0,
      .retx = (flags & kRetx) != 0,
      .ack_requested = (flags & kAckRequested) != 0,
      .probe_opaque = LoadBe<uint16_t>(bytes, 2),
      .psn = Psn(LoadBe<uint32_t>(bytes, 4)),
      .spdcid = LoadBe<uint16_t>(bytes, 8),
      .target = ParseTarget(flags, bytes),
      .payload = LoadBe<uint32_t>(bytes, 12),
  };
}

// Writes one header; the result is its type.
struct Writer {
  unsigned next;
  MutableBytes out;

  Type Start(Type type, unsigned subtype, unsigned flags, uint16_t second_word) const {
    StoreBe<uint16_t>(out, 0, type << 11 | subtype << 7 | flags);
    StoreBe<uint16_t>(out, 2, second_word);
    return type;
  }

  void PsnAndIds(Psn psn, uint16_t spdcid, const PdcTarget& target) const {
    StoreBe<uint32_t>(out, 4, psn.value());
    StoreBe<uint16_t>(out, 8, spdcid);
    const unsigned syn_word = FlagIf(target.use_rsv_pdc, kUseReserved) | target.psn_offset;
    StoreBe<uint16_t>(out, 10, target.syn ? syn_word : target.dpdcid);
  }

  Type operator()(const PdsRequest& request) const {
    PsnAndIds(request.psn, request.spdcid, request.target);
    Type type = request.ordered ? kRod : kRud;
    if (request.credit) {
      type = request.ordered ? kRodCc : kRudCc;
      StoreBe<uint32_t>(out, 12, request.credit->ccc_id << 24 | request.credit->credit_target);
    }
    const unsigned flags = FlagIf(request.retx, kRetx) |
                           FlagIf(request.ack_requested, kAckRequested) |
                           FlagIf(request.target.syn, kSyn);
    return Start(type, next, flags, request.clear_psn_offset);
  }

  void State(const NsccState& nscc) const {
    StoreBe<uint16_t>(out, 24, nscc.service_time);
    const uint32_t penalty = FlagIf(nscc.restore_cwnd, 0x80) | nscc.rcv_cwnd_pend;
    StoreBe<uint32_t>(out, 26, penalty << 24 | (nscc.rcvd_bytes & kLow24));
    StoreBe<uint16_t>(out, 30, nscc.ooo_count);
  }

  void State(const CreditState& state) const {
    StoreBe<uint64_t>(out, 24, uint64_t{state.credit} << 40 | state.ooo_count);
  }

  Type operator()(const PdsAck& ack) const {
    PsnAndIds(ack.cack_psn, ack.spdcid, {.dpdcid = ack.dpdcid});
    if (ack.cc) {
      StoreBe<uint16_t>(out, 12, (ack.cc->credit ? kCreditType : kNsccType) << 12 | ack.cc->mpr);
      StoreBe<int16_t>(out, 14, ack.cc->sack_psn_offset);
      StoreBe<uint64_t>(out, 16, ack.cc->sack_bitmap);
      if (ack.cc->credit) {
        State(*ack.cc->credit);
      } else {
        State(ack.cc->nscc.value_or(NsccState{}));
      }
    }
    const unsigned flags = FlagIf(ack.marked, kMarked) | FlagIf(ack.retx, kRetx) |
                           FlagIf(ack.answers_probe, kProbe) |
                           static_cast<unsigned>(ack.request) << 1;
    return Start(ack.cc ? kAckCc : kAck, next, flags, ack.ack_psn_offset);
  }

  Type operator()(const PdsNack& nack) const {
    PsnAndIds(nack.psn, nack.spdcid, {.dpdcid = nack.dpdcid});
    StoreBe<uint32_t>(out, 12, nack.payload);
    const unsigned flags = FlagIf(nack.marked, kMarked) | FlagIf(nack.retx, kRetx) |
                           FlagIf(nack.about_rudi, kAboutRudi);
    return Start(kNack, 0, flags, static_cast<unsigned>(nack.code) << 8 | nack.vendor_code);
  }

  Type operator()(const PdsControl& control) const {
    PsnAndIds(control.psn, control.spdcid, control.target);
    StoreBe<uint32_t>(out, 12, control.payload);
    const unsigned flags = FlagIf(control.ordered, kIsRod) | FlagIf(control.retx, kRetx) |
                           FlagIf(control.ack_requested, kAckRequested) |
                           FlagIf(control.target.syn, kSyn);
    return Start(kControl, static_cast<unsigned>(control.type), flags, control.probe_opaque);
  }

  Type operator()(const PdsRudi& rudi) const {
    StoreBe<uint32_t>(out, 4, rudi.pkt_id);
    return Start(rudi.is_response ? kRudiResponse : kRudiRequest, next,
                 FlagIf(rudi.marked, kMarked) | FlagIf(rudi.retx, kRetx), 0);
  }

  Type operator()(const PdsUud& /*uud*/) const { return Start(kUud, next, 0, 0); }
};

}  // namespace

MaybeDrop ParsePds(Bytes bytes, ParsedPds& out) {
  if (bytes.size() < 2) return Drop::kTruncatedPds;
  const auto word = LoadBe<uint16_t>(bytes, 0);
  const unsigned type = word >> 11;
  const unsigned subtype = word >> 7 & 0xf;
  const unsigned flags = word & 0x7f;
  if (type == kTss) return Drop::kUnsupported;
  if (type < kRud || type > kRodCc) return Drop::kUnknownPdsType;
  out.bytes = kBytesOfType[type];
  if (bytes.size() < out.bytes) return Drop::kTruncatedPds;

  const bool has_next = type != kNack && type != kNackCcx && type != kControl;
  out.next = has_next ? static_cast<NextHeader>(subtype) : NextHeader::kNone;
  switch (type) {
    case kAck:
    case kAckCc:
    case kAckCcx:
      out.header = ParseAck(type, flags, bytes);
      break;
    case kNack:
    case kNackCcx:
      out.header = ParseNack(flags, bytes);
      break;
    case kControl:
      if (subtype > static_cast<unsigned>(ControlType::kNegotiation)) return Drop::kUnknownPdsType;
      out.header = ParseControl(subtype, flags, bytes);
      break;
    case kRudiRequest:
    case kRudiResponse:
      out.header = PdsRudi{.is_response = type == kRudiResponse,
                           .marked = (flags & kMarked) != 0,
                           .retx = (flags & kRetx) != 0,
                           .pkt_id = LoadBe<uint32_t>(bytes, 4)};
      break;
    case kUud:
      out.header = PdsUud{};
      break;
    default:
      ParseRequest(type, flags, bytes, out.header.emplace<PdsRequest>());
  }
  return std::nullopt;
}

size_t WritePds(const PdsHeader& header, NextHeader next, MutableBytes out) {
  return kBytesOfType[std::visit(Writer{static_cast<unsigned>(next), out}, header)];
}

}  // namespace weft
