#include "tools/inspect/print.h"

namespace weft {
namespace {

using enum InLine;

struct SesPrinter {
  NextHeader form;
  FieldWriter& out;

  void Tokens(uint64_t word) const {
    out.Number("initiator_token", static_cast<uint32_t>(word >> 32));
    out.Number("target_token", static_cast<uint32_t>(word));
  }

  void Address(const SesRequest& request) const {
    out.Number("ri_generation", request.ri_generation);
    out.Number("job_id", request.job_id);
    out.Number("pid_on_fep", request.pid_on_fep);
    out.Number("resource_index", request.resource_index);
  }

  void StandardForm(const SesRequest& request) const {
    out.Number("message_id", request.message_id, NamedIf(request.message_id != 0));
    if (request.opcode == Opcode::kDeferrableSend ||
        request.opcode == Opcode::kDeferrableTaggedSend) {
      Tokens(request.buffer_offset);
    } else {
      out.Wide("buffer_offset", request.buffer_offset);
    }
    out.Number("initiator", request.initiator);
    if (request.opcode == Opcode::kReadyToRestart) {
      Tokens(request.match_bits);
    } else {
      out.Wide("match_bits", request.match_bits);
    }
    if (request.start_of_message) {
      out.Wide("header_data", request.header_data);
    } else {
      out.Number("payload_length", request.payload_length);
      out.Number("message_offset", request.message_offset, kNamed);
    }
  }

  void MediumForm(const SesRequest& request) const {
    if (request.has_header_data) {
      out.Wide("header_data", request.header_data);
    } else {
      out.Wide("buffer_offset", request.buffer_offset);
    }
    out.Number("initiator", request.initiator);
    out.Wide("match_bits", request.match_bits);
  }

  void operator()(const SesRequest& request) const {
    out.BeginHeader("ses");
    out.Code("opcode", request.opcode, kOpcodeNames, kBare);
    out.Number("version", request.version, NamedIf(request.version != 0));
    out.Flag("dc", request.delivery_complete, kNamed);
    out.Flag("ie", request.initiator_error, kNamed);
    out.Flag("rel", request.relative);
    out.Flag("hd", request.has_header_data);
    out.Flag("som", request.start_of_message, kNamed);
    out.Flag("eom", request.end_of_message, kNamed);
    Address(request);
    if (form == NextHeader::kStandardRequest) StandardForm(request);
    if (form == NextHeader::kMediumRequest) MediumForm(request);
    if (form == NextHeader::kSmallRequest) out.Wide("buffer_offset", request.buffer_offset);
    out.Number("request_length", request.request_length, kNamed);
    out.EndHeader();
  }

  void operator()(const SesResponse& response) const {
    out.BeginHeader("ses");
    out.Code("response_opcode", response.opcode, kResponseOpcodeNames, kBare);
    out.Code("return_code", response.return_code, kReturnCodeNames, kBare);
    out.Code("list", response.list, kListNames, NamedIf(response.list != 0));
    out.Number("version", response.version, NamedIf(response.version != 0));
    out.Number("job_id", response.job_id);
    if (form == NextHeader::kSmallResponseWithData) {
      out.Number("original_request_psn", response.original_request_psn, kNamed);
    } else {
      out.Number("message_id", response.message_id, NamedIf(response.message_id != 0));
      out.Number("modified_length", response.modified_length, kNamed);
    }
    if (form == NextHeader::kResponse) {
      out.Number("ri_generation", response.ri_generation);
    } else {
      out.Number("payload_length", response.payload_length);
    }
    if (form == NextHeader::kResponseWithData) {
      out.Number("read_request_message_id", response.read_request_message_id, kNamed);
      out.Number("message_offset", response.message_offset, kNamed);
    }
    out.EndHeader();
  }

  void operator()(const AtomicExtension& atomic) const {
    out.BeginHeader("atomic");
    out.Code("operation", atomic.operation, kAtomicOperationNames, kBare);
    out.Code("datatype", atomic.datatype, kDatatypeNames, kBare);
    out.Number("control", atomic.control);
    if (HasTwoOperands(atomic.operation)) {
      out.Wide("compare", atomic.compare);
      out.Wide("swap", atomic.swap);
    }
    out.EndHeader();
  }

  void operator()(const RendezvousExtension& rendezvous) const {
    out.BeginHeader("rendezvous");
    out.Number("eager_length", rendezvous.eager_length, kNamed);
    out.Number("ri_generation", rendezvous.ri_generation);
    out.Number("pid_on_fep", rendezvous.pid_on_fep);
    out.Number("resource_index", rendezvous.resource_index);
    out.Wide("read_offset", rendezvous.read_offset);
    out.Wide("read_key", rendezvous.read_key);
    out.EndHeader();
  }

  void operator()(std::monostate /*none*/) const {}
};

}  // namespace

void PrintSes(NextHeader form, const ParsedSes& ses, FieldWriter& out) {
  const SesPrinter printer{form, out};
  std::visit(printer, ses.header);
  std::visit(printer, ses.extension);
}

}  // namespace weft
