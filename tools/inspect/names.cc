#include "tools/inspect/names.h"

#include <array>

namespace weft {
namespace {

// clang-format off
constexpr auto kPdsTypeTable = std::to_array<CodeName>({
    {1, "TSS"}, {2, "RUD_REQUEST"}, {3, "ROD_REQUEST"}, {4, "RUDI_REQUEST"}, {5, "RUDI_RESPONSE"},
    {6, "UUD_REQUEST"}, {7, "ACK"}, {8, "ACK_CC"}, {9, "ACK_CCX"}, {10, "NACK"}, {11, "CONTROL"},
    {12, "NACK_CCX"}, {13, "RUD_CC_REQUEST"}, {14, "ROD_CC_REQUEST"}, {15, "RODL"},
});
constexpr auto kNextHeaderTable = std::to_array<CodeName>({
    {0, "NONE"}, {1, "SMALL_REQUEST"}, {2, "MEDIUM_REQUEST"}, {3, "STANDARD_REQUEST"},
    {4, "RESPONSE"}, {5, "RESPONSE_W_DATA"}, {6, "SMALL_RESPONSE_W_DATA"},
});
constexpr auto kAckRequestTable = std::to_array<CodeName>({
    {0, "NONE"}, {1, "CLEAR"}, {2, "CLOSE"},
});
constexpr auto kCcTypeTable = std::to_array<CodeName>({
    {0, "NSCC"}, {1, "CREDIT"},
});
constexpr auto kNackCodeTable = std::to_array<CodeName>({
    {0x01, "TRIMMED"}, {0x02, "TRIMMED_LASTHOP"}, {0x03, "TRIMMED_ACK"}, {0x04, "NO_PDC_AVAIL"},
    {0x05, "NO_CCC_AVAIL"}, {0x06, "NO_BITMAP"}, {0x07, "NO_PKT_BUFFER"},
    {0x08, "NO_GTD_DEL_AVAIL"}, {0x09, "NO_SES_MSG_AVAIL"}, {0x0a, "NO_RESOURCE"},
    {0x0b, "PSN_OOR_WINDOW"}, {0x0d, "ROD_OOO"}, {0x0e, "INV_DPDCID"}, {0x0f, "PDC_HDR_MISMATCH"},
    {0x10, "CLOSING"}, {0x11, "CLOSING_IN_ERR"}, {0x12, "PKT_NOT_RCVD"},
    {0x13, "GTD_RESP_UNAVAIL"}, {0x14, "ACK_WITH_DATA"}, {0x15, "INVALID_SYN"},
    {0x16, "PDC_MODE_MISMATCH"}, {0x17, "NEW_START_PSN"}, {0x18, "RCVD_SES_PROCG"},
    {0x19, "UNEXP_EVENT"}, {0x1a, "RCVR_INFER_LOSS"}, {0x1b, "NO_SES_SYNC_AVAIL"},
    {0xfd, "EXPERIMENTAL_NORMAL"}, {0xfe, "EXPERIMENTAL_ERROR"}, {0xff, "EXPERIMENTAL_FATAL"},
});
constexpr auto kControlTypeTable = std::to_array<CodeName>({
    {0, "NOOP"}, {1, "ACK_REQUEST"}, {2, "CLEAR_COMMAND"}, {3, "CLEAR_REQUEST"},
    {4, "CLOSE_COMMAND"}, {5, "CLOSE_REQUEST"}, {6, "PROBE"}, {7, "CREDIT"}, {8, "CREDIT_REQUEST"},
    {9, "NEGOTIATION"},
});
constexpr auto kOpcodeTable = std::to_array<CodeName>({
    {0x00, "NO_OP"}, {0x01, "WRITE"}, {0x02, "READ"}, {0x03, "ATOMIC"}, {0x04, "FETCHING_ATOMIC"},
    {0x05, "SEND"}, {0x06, "RENDEZVOUS_SEND"}, {0x07, "DATAGRAM_SEND"}, {0x08, "DEFERRABLE_SEND"},
    {0x09, "TAGGED_SEND"}, {0x0a, "RENDEZVOUS_TSEND"}, {0x0b, "DEFERRABLE_TSEND"},
    {0x0c, "DEFERRABLE_RTR"}, {0x0d, "TSEND_ATOMIC"}, {0x0e, "TSEND_FETCH_ATOMIC"},
    {0x0f, "MSG_ERROR"}, {0x10, "SYNC_WRITE"}, {0x11, "SYNC_ATOMIC"}, {0x3f, "EXTENDED"},
});
constexpr auto kResponseOpcodeTable = std::to_array<CodeName>({
    {0, "DEFAULT_RESPONSE"}, {1, "RESPONSE"}, {2, "RESPONSE_W_DATA"}, {3, "NO_RESPONSE"},
});
constexpr auto kListTable = std::to_array<CodeName>({
    {0, "EXPECTED"}, {1, "OVERFLOW"},
});
constexpr auto kReturnCodeTable = std::to_array<CodeName>({
    {0x00, "NULL"}, {0x01, "OK"}, {0x02, "BAD_GENERATION"}, {0x03, "DISABLED"},
    {0x04, "DISABLED_GEN"}, {0x05, "NO_MATCH"}, {0x06, "UNSUPPORTED_OP"},
    {0x07, "UNSUPPORTED_SIZE"}, {0x08, "AT_INVALID"}, {0x09, "AT_PERM"}, {0x0a, "AT_ATS_ERROR"},
    {0x0b, "AT_NO_TRANS"}, {0x0c, "AT_OUT_OF_RANGE"}, {0x0d, "HOST_POISONED"},
    {0x0e, "HOST_UNSUCCESS_CMPL"}, {0x0f, "AMO_UNSUPPORTED_OP"}, {0x10, "AMO_UNSUPPORTED_DT"},
    {0x11, "AMO_UNSUPPORTED_SIZE"}, {0x12, "AMO_UNALIGNED"}, {0x13, "AMO_FP_NAN"},
    {0x14, "AMO_FP_UNDERFLOW"}, {0x15, "AMO_FP_OVERFLOW"}, {0x16, "AMO_FP_INEXACT"},
    {0x17, "PERM_VIOLATION"}, {0x18, "OP_VIOLATION"}, {0x19, "BAD_INDEX"}, {0x1a, "BAD_PID"},
    {0x1b, "BAD_JOB_ID"}, {0x1c, "BAD_MKEY"}, {0x1d, "BAD_ADDR"}, {0x1e, "CANCELLED"},
    {0x1f, "UNDELIVERABLE"}, {0x20, "UNCOR"}, {0x21, "UNCOR_TRNSNT"}, {0x22, "TOO_LONG"},
    {0x23, "INITIATOR_ERROR"}, {0x24, "DROPPED"}, {0x3e, "EXTENDED"},
});
constexpr auto kAtomicOperationTable = std::to_array<CodeName>({
    {0x00, "MIN"}, {0x01, "MAX"}, {0x02, "SUM"}, {0x03, "DIFF"}, {0x04, "PROD"}, {0x05, "LOR"},
    {0x06, "LAND"}, {0x07, "BOR"}, {0x08, "BAND"}, {0x09, "LXOR"}, {0x0a, "BXOR"}, {0x0b, "READ"},
    {0x0c, "WRITE"}, {0x0d, "CSWAP"}, {0x0e, "CSWAP_NE"}, {0x0f, "CSWAP_LE"}, {0x10, "CSWAP_LT"},
    {0x11, "CSWAP_GE"}, {0x12, "CSWAP_GT"}, {0x13, "MSWAP"}, {0x14, "INVAL"},
});
constexpr auto kDatatypeTable = std::to_array<CodeName>({
    {0x00, "INT8"}, {0x01, "UINT8"}, {0x02, "INT16"}, {0x03, "UINT16"}, {0x04, "INT32"},
    {0x05, "UINT32"}, {0x06, "INT64"}, {0x07, "UINT64"}, {0x08, "INT128"}, {0x09, "UINT128"},
    {0x0a, "FLOAT"}, {0x0b, "DOUBLE"}, {0x0c, "FLOAT_COMPLEX"}, {0x0d, "DOUBLE_COMPLEX"},
    {0x0e, "LONG_DOUBLE"}, {0x0f, "LONG_DOUBLE_COMPLEX"}, {0x10, "BF16"}, {0x11, "FP16"},
    {0x12, "FP8_E4M3"}, {0x13, "FP8_E5M2"},
});
constexpr auto kCollectiveTable = std::to_array<CodeName>({
    {0x00, "REDUCE"}, {0x01, "ALLREDUCE"}, {0x02, "BCAST"}, {0x03, "BARRIER"}, {0x04, "EXSCAN"},
    {0x05, "SYNCBCAST"}, {0xf0, "FAULT"}, {0xf1, "REDUCE_SCATTER"}, {0xf2, "ALLGATHER"},
    {0xf3, "ALLTOALL"},
});
constexpr auto kReduceOpTable = std::to_array<CodeName>({
    {0x00, "MIN"}, {0x01, "MAX"}, {0x02, "SUM"}, {0x03, "SUM_SCALE"}, {0x04, "PROD"},
    {0x05, "LOR"}, {0x06, "LAND"}, {0x07, "BOR"}, {0x08, "BAND"}, {0x09, "LXOR"}, {0x0a, "BXOR"},
    {0x0b, "MINLOC"}, {0x0c, "MAXLOC"}, {0xf0, "EXACT_SUM"},
});
constexpr auto kFaultKindTable = std::to_array<CodeName>({
    {1, "MISMATCH"}, {2, "DEADLINE"},
});
constexpr auto kDscpTable = std::to_array<CodeName>({
    {0, "NO_TRIM"}, {8, "TRIMMABLE"}, {10, "TRIMMABLE_RTX"}, {16, "TRIMMED"},
    {18, "TRIMMED_LASTHOP"}, {46, "CONTROL"},
});
constexpr auto kEcnTable = std::to_array<CodeName>({
    {0, "NOT_ECT"}, {1, "ECT1"}, {2, "ECT0"}, {3, "CE"},
});
constexpr auto kCrcVerdictTable = std::to_array<CodeName>({
    {0, "good"}, {1, "bad"}, {2, "unknown"}, {3, "absent"},
});
// clang-format on

}  // namespace

constinit const CodeNames kPdsTypeNames = kPdsTypeTable;
constinit const CodeNames kNextHeaderNames = kNextHeaderTable;
constinit const CodeNames kAckRequestNames = kAckRequestTable;
constinit const CodeNames kCcTypeNames = kCcTypeTable;
constinit const CodeNames kNackCodeNames = kNackCodeTable;
constinit const CodeNames kControlTypeNames = kControlTypeTable;
constinit const CodeNames kOpcodeNames = kOpcodeTable;
constinit const CodeNames kResponseOpcodeNames = kResponseOpcodeTable;
constinit const CodeNames kListNames = kListTable;
constinit const CodeNames kReturnCodeNames = kReturnCodeTable;
constinit const CodeNames kAtomicOperationNames = kAtomicOperationTable;
constinit const CodeNames kDatatypeNames = kDatatypeTable;
constinit const CodeNames kCollectiveNames = kCollectiveTable;
constinit const CodeNames kReduceOpNames = kReduceOpTable;
constinit const CodeNames kFaultKindNames = kFaultKindTable;
constinit const CodeNames kDscpNames = kDscpTable;
constinit const CodeNames kEcnNames = kEcnTable;
constinit const CodeNames kCrcVerdictNames = kCrcVerdictTable;

std::string_view FindName(CodeNames names, unsigned code) {
  for (const CodeName& entry : names) {
    if (entry.code == code) return entry.name;
  }
  return {};
}

}  // namespace weft
