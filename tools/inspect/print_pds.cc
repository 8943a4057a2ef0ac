#include "tools/inspect/print.h"

namespace weft {
namespace {

using enum InLine;

// ParsePds passes over the state of kinds that no standard defines, so that comes from the bytes.
constexpr size_t kCcTypeOffset = 12, kAckStateOffset = 24, kAckCcBytes = 32, kNackBytes = 16;

struct PdsPrinter {
  Bytes header;
  FieldWriter& out;

  void PsnAndIds(Psn psn, uint16_t spdcid, const PdcTarget& target) const {
    out.Flag("syn", target.syn, kNamed);
    out.Number("psn", psn.value(), kNamed);
    out.Number("spdcid", spdcid, kNamed);
    if (target.syn) {
      out.Flag("use_rsv_pdc", target.use_rsv_pdc, kNamed);
      out.Number("psn_offset", target.psn_offset, kNamed);
    } else {
      out.Number("dpdcid", target.dpdcid, kNamed);
    }
  }

  void Print(const CreditTarget& credit) const {
    out.Number("ccc_id", credit.ccc_id);
    out.Number("credit_target", credit.credit_target, kNamed);
  }

  void Print(const NsccState& nscc) const {
    out.Number("service_time", nscc.service_time);
    out.Flag("rc", nscc.restore_cwnd, kNamed);
    out.Number("rcv_cwnd_pend", nscc.rcv_cwnd_pend, NamedIf(nscc.rcv_cwnd_pend != 0));
    out.Number("rcvd_bytes", nscc.rcvd_bytes);
    out.Number("ooo_count", nscc.ooo_count);
  }

  void Print(const AckExtension& cc) const {
    const unsigned cc_type = header[kCcTypeOffset] >> 4;
    if (header.size() == kAckCcBytes) {
      out.Code("cc_type", cc_type, kCcTypeNames);
    } else {
      out.Number("ccx_type", cc_type);
    }
    out.Number("cc_flags", header[kCcTypeOffset] & 0xf);
    out.Number("mpr", cc.mpr);
    out.Number("sack_psn_offset", cc.sack_psn_offset, NamedIf(cc.sack_bitmap != 0));
    out.Wide("sack_bitmap", cc.sack_bitmap, NamedIf(cc.sack_bitmap != 0));
    if (cc.nscc) {
      Print(*cc.nscc);
    } else if (cc.credit) {
      out.Number("credit", cc.credit->credit, kNamed);
      out.Number("ooo_count", cc.credit->ooo_count);
    } else {
      out.Wide("cc_state", header.subspan(kAckStateOffset));
    }
  }

  void operator()(const PdsRequest& request) const {
    out.Flag("retx", request.retx, kNamed);
    out.Flag("ar", request.ack_requested, kNamed);
    PsnAndIds(request.psn, request.spdcid, request.target);
    out.Number("clear_psn_offset", request.clear_psn_offset);
    if (request.credit) Print(*request.credit);
  }

  void operator()(const PdsAck& ack) const {
    out.Flag("m", ack.marked, kNamed);
    out.Flag("retx", ack.retx, kNamed);
    out.Flag("p", ack.answers_probe, kNamed);
    out.Code("req", ack.request, kAckRequestNames, NamedIf(ack.request != AckRequest::kNothing));
    out.Number("cack_psn", ack.cack_psn.value(), kNamed);
    if (ack.answers_probe) {
      out.Number("probe_opaque", static_cast<uint16_t>(ack.ack_psn_offset), kNamed);
    } else {
      out.Number("ack_psn_offset", ack.ack_psn_offset);
      out.Number("ack_psn", (ack.cack_psn + ack.ack_psn_offset).value(), kNamed);
    }
    out.Number("spdcid", ack.spdcid, kNamed);
    out.Number("dpdcid", ack.dpdcid, kNamed);
    if (ack.cc) Print(*ack.cc);
  }

  void operator()(const PdsNack& nack) const {
    out.Code("nack_code", nack.code, kNackCodeNames, kBare);
    out.Number("vendor_code", nack.vendor_code, NamedIf(nack.vendor_code != 0));
    out.Flag("m", nack.marked, kNamed);
    out.Flag("retx", nack.retx, kNamed);
    out.Flag("nt", nack.about_rudi, kNamed);
    out.Number(nack.about_rudi ? "pkt_id" : "nack_psn", nack.psn.value(), kNamed);
    out.Number("spdcid", nack.spdcid, kNamed);
    out.Number("dpdcid", nack.dpdcid, kNamed);
    out.Number("payload", nack.payload, NamedIf(nack.payload != 0));
    if (header.size() == kNackBytes) return;
    std::vector<uint8_t> state(header.begin() + kNackBytes, header.end());
    out.Number("ccx_type", state[0] >> 4);
    state[0] &= 0xf;
    out.Wide("cc_state", state);
  }

  void operator()(const PdsControl& control) const {
    out.Code("ctl_type", control.type, kControlTypeNames, kBare);
    out.Flag("isrod", control.ordered, kNamed);
    out.Flag("retx", control.retx, kNamed);
    out.Flag("ar", control.ack_requested, kNamed);
    PsnAndIds(control.psn, control.spdcid, control.target);
    out.Number("probe_opaque", control.probe_opaque, NamedIf(control.type == ControlType::kProbe));
    if (control.type == ControlType::kCredit) {
      out.Number("credit", control.payload >> 8, kNamed);
    } else if (control.type == ControlType::kCreditRequest) {
      Print(CreditTarget{static_cast<uint8_t>(control.payload >> 24), control.payload & 0xffffff});
    } else {
      out.Number("payload", control.payload, NamedIf(control.payload != 0));
    }
  }

  void operator()(const PdsRudi& rudi) const {
    out.Flag("m", rudi.marked, kNamed);
    out.Flag("retx", rudi.retx, kNamed);
    out.Number("pkt_id", rudi.pkt_id, kNamed);
  }

  void operator()(const PdsUud& /*uud*/) const {}
};

}  // namespace

void PrintPds(Bytes bytes, const std::optional<ParsedPds>& pds, FieldWriter& out) {
  out.BeginHeader("pds");
  out.Code("type", bytes[0] >> 3, kPdsTypeNames, kBare);
  if (pds) {
    const bool can_have_next = !std::holds_alternative<PdsNack>(pds->header) &&
                               !std::holds_alternative<PdsControl>(pds->header);
    if (can_have_next) out.Code("next_hdr", pds->next, kNextHeaderNames);
    std::visit(PdsPrinter{bytes.first(pds->bytes), out}, pds->header);
  }
  out.EndHeader();
}

}  // namespace weft
