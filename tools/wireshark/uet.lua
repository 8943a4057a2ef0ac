-- A Wireshark dissector for Ultra Ethernet Transport and for Weft's collective chunks.
-- Its fields are those of `weft decode --json`, with "uet." in front.
-- SPDX-License-Identifier: BSD-3-Clause

local uet = Proto("uet", "Ultra Ethernet Transport")

local DEFAULT_PORTS = "4793-4824"
local IP_PROTOCOLS = { 253, 254 } -- UET has no number of its own; these are for experiments.
local TRIMMED_DSCPS = { [16] = "TRIMMED", [18] = "TRIMMED_LASTHOP" }
local ECN_MARKED = 3
local UDP_BYTES, ENTROPY_BYTES, CRC_BYTES, ICV_BYTES, FAULT_BYTES = 8, 4, 4, 16, 72

uet.prefs.ports = Pref.range("UDP ports", DEFAULT_PORTS, "Destination ports that carry UET", 65535)
uet.prefs.no_crc = Pref.bool("No CRC", false, "The fabric sends no CRC trailers")

---- Code points ----

local PDS_TYPES = {
  [1] = "TSS", [2] = "RUD_REQUEST", [3] = "ROD_REQUEST", [4] = "RUDI_REQUEST",
  [5] = "RUDI_RESPONSE", [6] = "UUD_REQUEST", [7] = "ACK", [8] = "ACK_CC", [9] = "ACK_CCX",
  [10] = "NACK", [11] = "CONTROL", [12] = "NACK_CCX", [13] = "RUD_CC_REQUEST",
  [14] = "ROD_CC_REQUEST", [15] = "RODL",
}
local NEXT_HEADERS = {
  [0] = "NONE", [1] = "SMALL_REQUEST", [2] = "MEDIUM_REQUEST", [3] = "STANDARD_REQUEST",
  [4] = "RESPONSE", [5] = "RESPONSE_W_DATA", [6] = "SMALL_RESPONSE_W_DATA",
}
local ACK_REQUESTS = { [0] = "NONE", [1] = "CLEAR", [2] = "CLOSE" }
local CC_TYPES = { [0] = "NSCC", [1] = "CREDIT" }
local NACK_CODES = {
  [0x01] = "TRIMMED", [0x02] = "TRIMMED_LASTHOP", [0x03] = "TRIMMED_ACK", [0x04] = "NO_PDC_AVAIL",
  [0x05] = "NO_CCC_AVAIL", [0x06] = "NO_BITMAP", [0x07] = "NO_PKT_BUFFER",
  [0x08] = "NO_GTD_DEL_AVAIL", [0x09] = "NO_SES_MSG_AVAIL", [0x0a] = "NO_RESOURCE",
  [0x0b] = "PSN_OOR_WINDOW", [0x0d] = "ROD_OOO", [0x0e] = "INV_DPDCID",
  [0x0f] = "PDC_HDR_MISMATCH", [0x10] = "CLOSING", [0x11] = "CLOSING_IN_ERR",
  [0x12] = "PKT_NOT_RCVD", [0x13] = "GTD_RESP_UNAVAIL", [0x14] = "ACK_WITH_DATA",
  [0x15] = "INVALID_SYN", [0x16] = "PDC_MODE_MISMATCH", [0x17] = "NEW_START_PSN",
  [0x18] = "RCVD_SES_PROCG", [0x19] = "UNEXP_EVENT", [0x1a] = "RCVR_INFER_LOSS",
  [0x1b] = "NO_SES_SYNC_AVAIL", [0xfd] = "EXPERIMENTAL_NORMAL", [0xfe] = "EXPERIMENTAL_ERROR",
  [0xff] = "EXPERIMENTAL_FATAL",
}
local CONTROL_TYPES = {
  [0] = "NOOP", [1] = "ACK_REQUEST", [2] = "CLEAR_COMMAND", [3] = "CLEAR_REQUEST",
  [4] = "CLOSE_COMMAND", [5] = "CLOSE_REQUEST", [6] = "PROBE", [7] = "CREDIT",
  [8] = "CREDIT_REQUEST", [9] = "NEGOTIATION",
}
local OPCODES = {
  [0x00] = "NO_OP", [0x01] = "WRITE", [0x02] = "READ", [0x03] = "ATOMIC",
  [0x04] = "FETCHING_ATOMIC", [0x05] = "SEND", [0x06] = "RENDEZVOUS_SEND",
  [0x07] = "DATAGRAM_SEND", [0x08] = "DEFERRABLE_SEND", [0x09] = "TAGGED_SEND",
  [0x0a] = "RENDEZVOUS_TSEND", [0x0b] = "DEFERRABLE_TSEND", [0x0c] = "DEFERRABLE_RTR",
  [0x0d] = "TSEND_ATOMIC", [0x0e] = "TSEND_FETCH_ATOMIC", [0x0f] = "MSG_ERROR",
  [0x10] = "SYNC_WRITE", [0x11] = "SYNC_ATOMIC", [0x3f] = "EXTENDED",
}
local RESPONSE_OPCODES = {
  [0] = "DEFAULT_RESPONSE", [1] = "RESPONSE", [2] = "RESPONSE_W_DATA", [3] = "NO_RESPONSE",
}
local LISTS = { [0] = "EXPECTED", [1] = "OVERFLOW" }
local RETURN_CODES = {
  [0x00] = "NULL", [0x01] = "OK", [0x02] = "BAD_GENERATION", [0x03] = "DISABLED",
  [0x04] = "DISABLED_GEN", [0x05] = "NO_MATCH", [0x06] = "UNSUPPORTED_OP",
  [0x07] = "UNSUPPORTED_SIZE", [0x08] = "AT_INVALID", [0x09] = "AT_PERM", [0x0a] = "AT_ATS_ERROR",
  [0x0b] = "AT_NO_TRANS", [0x0c] = "AT_OUT_OF_RANGE", [0x0d] = "HOST_POISONED",
  [0x0e] = "HOST_UNSUCCESS_CMPL", [0x0f] = "AMO_UNSUPPORTED_OP", [0x10] = "AMO_UNSUPPORTED_DT",
  [0x11] = "AMO_UNSUPPORTED_SIZE", [0x12] = "AMO_UNALIGNED", [0x13] = "AMO_FP_NAN",
  [0x14] = "AMO_FP_UNDERFLOW", [0x15] = "AMO_FP_OVERFLOW", [0x16] = "AMO_FP_INEXACT",
  [0x17] = "PERM_VIOLATION", [0x18] = "OP_VIOLATION", [0x19] = "BAD_INDEX", [0x1a] = "BAD_PID",
  [0x1b] = "BAD_JOB_ID", [0x1c] = "BAD_MKEY", [0x1d] = "BAD_ADDR", [0x1e] = "CANCELLED",
  [0x1f] = "UNDELIVERABLE", [0x20] = "UNCOR", [0x21] = "UNCOR_TRNSNT", [0x22] = "TOO_LONG",
  [0x23] = "INITIATOR_ERROR", [0x24] = "DROPPED", [0x3e] = "EXTENDED",
}
local ATOMIC_OPERATIONS = {
  [0x00] = "MIN", [0x01] = "MAX", [0x02] = "SUM", [0x03] = "DIFF", [0x04] = "PROD", [0x05] = "LOR",
  [0x06] = "LAND", [0x07] = "BOR", [0x08] = "BAND", [0x09] = "LXOR", [0x0a] = "BXOR",
  [0x0b] = "READ", [0x0c] = "WRITE", [0x0d] = "CSWAP", [0x0e] = "CSWAP_NE", [0x0f] = "CSWAP_LE",
  [0x10] = "CSWAP_LT", [0x11] = "CSWAP_GE", [0x12] = "CSWAP_GT", [0x13] = "MSWAP",
  [0x14] = "INVAL",
}
local DATATYPES = {
  [0x00] = "INT8", [0x01] = "UINT8", [0x02] = "INT16", [0x03] = "UINT16", [0x04] = "INT32",
  [0x05] = "UINT32", [0x06] = "INT64", [0x07] = "UINT64", [0x08] = "INT128", [0x09] = "UINT128",
  [0x0a] = "FLOAT", [0x0b] = "DOUBLE", [0x0c] = "FLOAT_COMPLEX", [0x0d] = "DOUBLE_COMPLEX",
  [0x0e] = "LONG_DOUBLE", [0x0f] = "LONG_DOUBLE_COMPLEX", [0x10] = "BF16", [0x11] = "FP16",
  [0x12] = "FP8_E4M3", [0x13] = "FP8_E5M2",
}
local COLLECTIVES = {
  [0x00] = "REDUCE", [0x01] = "ALLREDUCE", [0x02] = "BCAST", [0x03] = "BARRIER", [0x04] = "EXSCAN",
  [0x05] = "SYNCBCAST", [0xf0] = "FAULT", [0xf1] = "REDUCE_SCATTER", [0xf2] = "ALLGATHER",
  [0xf3] = "ALLTOALL",
}
local REDUCE_OPS = {
  [0x00] = "MIN", [0x01] = "MAX", [0x02] = "SUM", [0x03] = "SUM_SCALE", [0x04] = "PROD",
  [0x05] = "LOR", [0x06] = "LAND", [0x07] = "BOR", [0x08] = "BAND", [0x09] = "LXOR",
  [0x0a] = "BXOR", [0x0b] = "MINLOC", [0x0c] = "MAXLOC", [0xf0] = "EXACT_SUM",
}
local FAULT_KINDS = { [1] = "MISMATCH", [2] = "DEADLINE" }

local function set_of(...)
  local set = {}
  for _, member in ipairs({ ... }) do set[member] = true end
  return set
end

local DEFERRABLE_OPCODES = set_of("DEFERRABLE_SEND", "DEFERRABLE_TSEND")
local ATOMIC_OPCODES = set_of("ATOMIC", "FETCHING_ATOMIC", "TSEND_ATOMIC", "TSEND_FETCH_ATOMIC")
local RENDEZVOUS_OPCODES = set_of("RENDEZVOUS_SEND", "RENDEZVOUS_TSEND")
local SYNC_OPCODES = set_of("SYNC_WRITE", "SYNC_ATOMIC")
local TWO_OPERANDS =
  set_of("CSWAP", "CSWAP_NE", "CSWAP_LE", "CSWAP_LT", "CSWAP_GE", "CSWAP_GT", "MSWAP")
local REDUCING = set_of("ALLREDUCE", "REDUCE", "REDUCE_SCATTER")
local COPYING = set_of("SYNCBCAST", "ALLGATHER", "ALLTOALL")
local ROOTED = set_of("REDUCE", "SYNCBCAST")
local EMPTY = set_of("BARRIER", "FAULT")

---- Fields ----

-- A field's kind is one of these, or the table that names its codes.
local NUMBER, SIGNED, COUNT, WIDE, FLAG, BYTES, TEXT =
  "number", "signed", "count", "wide", "flag", "bytes", "text"

local fields, kinds = {}, {}

local function make_field(filter, label, kind)
  if kind == NUMBER then return ProtoField.uint32(filter, label, base.DEC) end
  if kind == SIGNED then return ProtoField.int32(filter, label, base.DEC) end
  if kind == COUNT then return ProtoField.uint64(filter, label, base.DEC) end
  if kind == WIDE then return ProtoField.uint64(filter, label, base.HEX) end
  if kind == FLAG then return ProtoField.bool(filter, label) end
  if kind == BYTES then return ProtoField.bytes(filter, label) end
  if kind == TEXT then return ProtoField.string(filter, label) end
  return ProtoField.uint8(filter, label, base.DEC, kind)
end

local function declare(header, title, ...)
  local prefix = header and header .. "." or ""
  if header then fields[header] = ProtoField.none("uet." .. header, title) end
  for _, members in ipairs({ ... }) do
    for name, kind in pairs(members) do
      fields[prefix .. name] = make_field("uet." .. prefix .. name, name, kind)
      kinds[prefix .. name] = kind
    end
  end
end

local SIGNATURE = {
  collective = COLLECTIVES, csn = NUMBER, datatype = DATATYPES, operator = REDUCE_OPS,
  count = COUNT, root = NUMBER,
}

declare(nil, nil, {
  entropy = NUMBER, encrypted = FLAG, payload_bytes = NUMBER, trimmed = FLAG, snapped = FLAG,
  crc = TEXT, malformed = TEXT,
})
declare("tss", "Security header", {
  an = NUMBER, sdi = NUMBER, ssi = NUMBER, epoch = NUMBER, counter = COUNT,
})
declare("pds", "Packet delivery header", {
  type = PDS_TYPES, next_hdr = NEXT_HEADERS, ctl_type = CONTROL_TYPES, req = ACK_REQUESTS,
  nack_code = NACK_CODES, cc_type = CC_TYPES,
  retx = FLAG, ar = FLAG, syn = FLAG, m = FLAG, p = FLAG, nt = FLAG, isrod = FLAG, rc = FLAG,
  use_rsv_pdc = FLAG, clear_psn_offset = SIGNED, ack_psn_offset = SIGNED, sack_psn_offset = SIGNED,
  psn = NUMBER, spdcid = NUMBER, dpdcid = NUMBER, psn_offset = NUMBER, ccc_id = NUMBER,
  credit_target = NUMBER, cack_psn = NUMBER, ack_psn = NUMBER, probe_opaque = NUMBER,
  ccx_type = NUMBER, cc_flags = NUMBER, mpr = NUMBER, sack_bitmap = WIDE, cc_state = BYTES,
  service_time = NUMBER, rcv_cwnd_pend = NUMBER, rcvd_bytes = NUMBER, ooo_count = NUMBER,
  credit = NUMBER, vendor_code = NUMBER, nack_psn = NUMBER, pkt_id = NUMBER, payload = NUMBER,
})
declare("ses", "Semantic header", {
  opcode = OPCODES, response_opcode = RESPONSE_OPCODES, return_code = RETURN_CODES, list = LISTS,
  dc = FLAG, ie = FLAG, rel = FLAG, hd = FLAG, eom = FLAG, som = FLAG,
  buffer_offset = WIDE, match_bits = WIDE, header_data = WIDE,
  version = NUMBER, message_id = NUMBER, ri_generation = NUMBER, job_id = NUMBER,
  pid_on_fep = NUMBER, resource_index = NUMBER, initiator = NUMBER, initiator_token = NUMBER,
  target_token = NUMBER, payload_length = NUMBER, message_offset = NUMBER, request_length = NUMBER,
  modified_length = NUMBER, read_request_message_id = NUMBER, original_request_psn = NUMBER,
})
declare("atomic", "Atomic extension", {
  operation = ATOMIC_OPERATIONS, datatype = DATATYPES, control = NUMBER, compare = BYTES,
  swap = BYTES,
})
declare("rendezvous", "Rendezvous extension", {
  eager_length = NUMBER, ri_generation = NUMBER, pid_on_fep = NUMBER, resource_index = NUMBER,
  read_offset = WIDE, read_key = WIDE,
})
declare("sync", "Sync extension", { group = NUMBER, count = NUMBER })
declare("chunk", "Weft chunk", SIGNATURE, { cid = NUMBER, rank = NUMBER, token = NUMBER })
declare("fault", "Weft fault", { kind = FAULT_KINDS, ranks = TEXT, usual_rank = NUMBER })
declare("fault.usual", "The usual call", SIGNATURE)
declare("fault.odd", "The odd call", SIGNATURE)
uet.fields = fields

local group, severity = expert.group, expert.severity
local experts = {
  malformed = ProtoExpert.new("uet.expert.malformed", "Malformed", group.MALFORMED, severity.ERROR),
  bad_crc = ProtoExpert.new("uet.expert.bad_crc", "Bad CRC", group.CHECKSUM, severity.ERROR),
  trimmed = ProtoExpert.new("uet.expert.trimmed", "Trimmed", group.SEQUENCE, severity.NOTE),
}
uet.experts = experts

---- Reading a header ----

-- How a field appears in the Info column, if at all. A flag appears only when it is set.
local NAMED, BARE, IF_NONZERO = 1, 2, 3

-- One header, all of whose bytes were captured. Positions are in bits from its start, as in the
-- specification's tables.
local Header = {}
Header.__index = Header

local function open_header(packet, name, range, parent)
  local tree = (parent or packet.tree):add(fields[name], range)
  return setmetatable({ prefix = name .. ".", range = range, tree = tree, info = packet.info },
    Header)
end

-- Opens the packet's next header, or returns nil if it is not all there.
local function take_header(packet, name, bytes)
  if packet.offset + bytes > packet.captured then return nil end
  packet.offset = packet.offset + bytes
  return open_header(packet, name, packet.tvb(packet.offset - bytes, bytes))
end

local function info_word(name, kind, value, how)
  if kind == FLAG then return value ~= 0 and name or nil end
  if how == IF_NONZERO and (value == 0 or value == UInt64(0)) then return nil end
  local code_name = type(kind) == "table" and kind[value]
  if code_name then return how == BARE and code_name or name .. "=" .. code_name end
  if kind == WIDE then return name .. "=0x" .. value:tohex():gsub("^0+", "") end
  return name .. "=" .. tostring(value)
end

function Header:span(first_bit, bits)
  local first_byte = math.floor(first_bit / 8)
  return self.range(first_byte, math.ceil((first_bit + bits) / 8) - first_byte)
end

function Header:peek(first_bit, bits)
  return self:span(first_bit, bits):bitfield(first_bit % 8, bits)
end

function Header:put(name, range, value, how)
  local kind = kinds[self.prefix .. name]
  if how then self.info[#self.info + 1] = info_word(name, kind, value, how) end
  return self.tree:add(fields[self.prefix .. name], range, value)
end

-- Adds a field to the tree, and returns its value: a boolean for a flag, a name for a code.
function Header:field(name, first_bit, bits, how)
  local kind, range = kinds[self.prefix .. name], self:span(first_bit, bits)
  if kind == BYTES then return self.tree:add(fields[self.prefix .. name], range) end
  local value = kind == SIGNED and range:int() or range:bitfield(first_bit % 8, bits)
  self:put(name, range, value, how)
  if kind == FLAG then return value ~= 0 end
  if type(kind) == "table" then return kind[value] end
  return value
end

---- PDS ----

local function psn_and_ids(h)
  local syn = h:field("syn", 13, 1, NAMED)
  h:field("psn", 32, 32, NAMED)
  h:field("spdcid", 64, 16, NAMED)
  if syn then
    -- Implementations disagree on which of two bits this is.
    h:put("use_rsv_pdc", h:span(80, 4), math.max(h:peek(80, 1), h:peek(83, 1)), NAMED)
    h:field("psn_offset", 84, 12, NAMED)
  else
    h:field("dpdcid", 80, 16, NAMED)
  end
end

local function credit_target(h)
  h:field("ccc_id", 96, 8)
  h:field("credit_target", 104, 24, NAMED)
end

local function request(h)
  h:field("retx", 11, 1, NAMED)
  h:field("ar", 12, 1, NAMED)
  h:field("clear_psn_offset", 16, 16)
  psn_and_ids(h)
end

local function ack(h)
  h:field("m", 10, 1, NAMED)
  h:field("retx", 11, 1, NAMED)
  local answers_probe = h:field("p", 12, 1, NAMED)
  h:field("req", 13, 2, IF_NONZERO)
  local cack_psn = h:field("cack_psn", 32, 32, NAMED)
  if answers_probe then
    h:field("probe_opaque", 16, 16, NAMED)
  else
    local ack_psn = (cack_psn + h:field("ack_psn_offset", 16, 16)) % 0x100000000
    h:put("ack_psn", h:span(16, 48), ack_psn, NAMED):set_generated()
  end
  h:field("spdcid", 64, 16, NAMED)
  h:field("dpdcid", 80, 16, NAMED)
end

local function sack(h)
  h:field("cc_flags", 100, 4)
  h:field("mpr", 104, 8)
  h:field("sack_psn_offset", 112, 16)
  h:field("sack_bitmap", 128, 64, IF_NONZERO)
end

local function ack_cc(h)
  local cc_type = h:field("cc_type", 96, 4)
  sack(h)
  if cc_type == "NSCC" then
    h:field("service_time", 192, 16)
    h:field("rc", 208, 1, NAMED)
    h:field("rcv_cwnd_pend", 209, 7, IF_NONZERO)
    h:field("rcvd_bytes", 216, 24)
    h:field("ooo_count", 240, 16)
  elseif cc_type == "CREDIT" then
    h:field("credit", 192, 24, NAMED)
    h:field("ooo_count", 240, 16)
  else
    h:field("cc_state", 192, 64)
  end
end

local function ack_ccx(h)
  h:field("ccx_type", 96, 4)
  sack(h)
  h:field("cc_state", 192, 128)
end

local function nack(h)
  h:field("nack_code", 16, 8, BARE)
  h:field("vendor_code", 24, 8, IF_NONZERO)
  h:field("m", 10, 1, NAMED)
  h:field("retx", 11, 1, NAMED)
  h:field(h:field("nt", 12, 1, NAMED) and "pkt_id" or "nack_psn", 32, 32, NAMED)
  h:field("spdcid", 64, 16, NAMED)
  h:field("dpdcid", 80, 16, NAMED)
  h:field("payload", 96, 32, IF_NONZERO)
end

local function nack_ccx(h)
  h:field("ccx_type", 128, 4)
  local state = h:span(132, 124)
  h:put("cc_state", state, string.char(h:peek(132, 4)) .. state:bytes():raw(1))
end

local function control(h)
  local ctl_type = h:field("ctl_type", 5, 4, BARE)
  h:field("isrod", 10, 1, NAMED)
  h:field("retx", 11, 1, NAMED)
  h:field("ar", 12, 1, NAMED)
  psn_and_ids(h)
  h:field("probe_opaque", 16, 16, ctl_type == "PROBE" and NAMED)
  if ctl_type == "CREDIT" then
    h:field("credit", 96, 24, NAMED)
  elseif ctl_type == "CREDIT_REQUEST" then
    credit_target(h)
  else
    h:field("payload", 96, 32, IF_NONZERO)
  end
end

local function rudi(h)
  h:field("m", 10, 1, NAMED)
  h:field("retx", 11, 1, NAMED)
  h:field("pkt_id", 32, 32, NAMED)
end

-- Each type's size and parts. No SES header follows those that are `last`.
local PDS_LAYOUTS = {
  RUD_REQUEST = { bytes = 12, request },
  ROD_REQUEST = { bytes = 12, request },
  RUD_CC_REQUEST = { bytes = 16, request, credit_target },
  ROD_CC_REQUEST = { bytes = 16, request, credit_target },
  RUDI_REQUEST = { bytes = 8, rudi },
  RUDI_RESPONSE = { bytes = 8, rudi },
  UUD_REQUEST = { bytes = 4 },
  ACK = { bytes = 12, ack },
  ACK_CC = { bytes = 32, ack, ack_cc },
  ACK_CCX = { bytes = 40, ack, ack_ccx },
  NACK = { bytes = 16, last = true, nack },
  NACK_CCX = { bytes = 32, last = true, nack, nack_ccx },
  CONTROL = { bytes = 16, last = true, control },
}

local function pds_flaw(packet, layout)
  local left = packet.captured - packet.offset
  if left < 2 then return "truncated_pds" end
  if not layout then return "unknown_pds_type" end
  if left < layout.bytes then return "truncated_pds" end
  local ctl_type = CONTROL_TYPES[packet.tvb(packet.offset, 2):bitfield(5, 4)]
  if layout == PDS_LAYOUTS.CONTROL and not ctl_type then return "unknown_pds_type" end
end

-- Like the other readers, this returns the packet's flaw if it finds one.
local function read_pds(packet)
  if packet.captured <= packet.offset then return "truncated_pds" end
  local layout = PDS_LAYOUTS[PDS_TYPES[packet.tvb(packet.offset, 1):bitfield(0, 5)]]
  local flaw = pds_flaw(packet, layout)
  local h = take_header(packet, "pds", flaw and 1 or layout.bytes)
  h:field("type", 0, 5, BARE)
  if flaw then return flaw end
  packet.next_hdr = layout.last and "NONE" or h:field("next_hdr", 5, 4)
  for _, part in ipairs(layout) do part(h) end
end

---- Weft's collectives ----

local function signature(h, inc_info, how)
  local collective = h:field("collective", inc_info + 8, 8, how and BARE)
  local has_data = REDUCING[collective] or COPYING[collective]
  h:field("operator", inc_info + 56, 8, how and REDUCING[collective] and BARE)
  h:field("datatype", inc_info + 48, 8, how and has_data and BARE)
  h:field("count", inc_info + 64, 48, has_data and how)
  h:field("root", inc_info + 112, 16, ROOTED[collective] and how)
  h:field("csn", inc_info + 36, 12, how)
end

-- "rank 3", or "ranks 1, 4-7"; nil for an empty set.
local function describe_ranks(bitmap)
  local function has(rank)
    local byte = math.floor(rank / 8)
    return rank >= 0 and byte < bitmap:len() and bitmap(byte, 1):bitfield(7 - rank % 8, 1) == 1
  end
  local runs, first = {}, nil
  for rank = 0, 8 * bitmap:len() - 1 do
    if has(rank) and not has(rank - 1) then first = rank end
    if has(rank) and not has(rank + 1) then
      runs[#runs + 1] = rank == first and tostring(rank) or first .. "-" .. rank
    end
  end
  if #runs == 0 then return nil end
  local text = table.concat(runs, ", ")
  return (text:find("%D") and "ranks " or "rank ") .. text
end

local function read_fault(packet)
  if packet.captured - packet.offset ~= FAULT_BYTES then return end
  local range = packet.tvb(packet.offset, FAULT_BYTES)
  local ranks = describe_ranks(range(40, 32))
  if not ranks or not FAULT_KINDS[range(0, 1):uint()] then return end
  local h = open_header(packet, "fault", range)
  h:field("kind", 0, 8, BARE)
  h:put("ranks", range(40, 32), ranks)
  table.insert(packet.info, ranks)
  h:field("usual_rank", 16, 16)
  signature(open_header(packet, "fault.usual", range(8, 16), h.tree), 0)
  signature(open_header(packet, "fault.odd", range(24, 16), h.tree), 0)
end

-- Nothing marks a packet as part of a collective, so this goes by all that Weft's chunks share.
local function read_chunk(packet, ses)
  local collective = COLLECTIVES[ses:peek(200, 8)]
  local known_versions = ses:peek(8, 2) == 0 and ses:peek(192, 2) == 0
  local hd_eom_som = ses:peek(13, 3) == 7
  local whole = ses:peek(320, 32) == packet.length - packet.offset
  local unaddressed = ses:peek(68, 12) == 0 and ses:peek(84, 12) <= 2
  local ours = REDUCING[collective] or COPYING[collective] or EMPTY[collective]
  if not (ours and known_versions and hd_eom_som and whole and unaddressed) then return end
  local h = open_header(packet, "chunk", ses.range)
  signature(h, 192, NAMED)
  h:field("cid", 208, 20, NAMED)
  h:field("rank", 160, 32, NAMED)
  h:field("token", 96, 32, NAMED)
  if collective == "FAULT" then read_fault(packet) end
end

---- SES ----

local function tokens(h, first_bit)
  h:field("initiator_token", first_bit, 32)
  h:field("target_token", first_bit + 32, 32)
end

local function request_start(h)
  local opcode = h:field("opcode", 2, 6, BARE)
  h:field("version", 8, 2, IF_NONZERO)
  h:field("dc", 10, 1, NAMED)
  h:field("ie", 11, 1, NAMED)
  h:field("rel", 12, 1)
  h:field("hd", 13, 1)
  h:field("som", 15, 1, NAMED)
  h:field("eom", 14, 1, NAMED)
  h:field("ri_generation", 32, 8)
  h:field("job_id", 40, 24)
  h:field("pid_on_fep", 68, 12)
  h:field("resource_index", 84, 12)
  return opcode
end

local function small_request(h)
  h:field("buffer_offset", 96, 64)
  h:field("request_length", 18, 14, NAMED)
end

local function medium_request(h)
  h:field(h:peek(13, 1) == 1 and "header_data" or "buffer_offset", 96, 64)
  h:field("initiator", 160, 32)
  h:field("match_bits", 192, 64)
  h:field("request_length", 18, 14, NAMED)
end

local function standard_request(h, opcode)
  h:field("message_id", 16, 16, IF_NONZERO)
  if DEFERRABLE_OPCODES[opcode] then tokens(h, 96) else h:field("buffer_offset", 96, 64) end
  h:field("initiator", 160, 32)
  if opcode == "DEFERRABLE_RTR" then tokens(h, 192) else h:field("match_bits", 192, 64) end
  if h:peek(15, 1) == 1 then
    h:field("header_data", 256, 64)
  else
    h:field("payload_length", 274, 14)
    h:field("message_offset", 288, 32, NAMED)
  end
  h:field("request_length", 320, 32, NAMED)
end

local function response_start(h)
  h:field("response_opcode", 2, 6, BARE)
  h:field("return_code", 10, 6, BARE)
  h:field("list", 0, 2, IF_NONZERO)
  h:field("version", 8, 2, IF_NONZERO)
  h:field("job_id", 40, 24)
end

local function response(h)
  h:field("message_id", 16, 16, IF_NONZERO)
  h:field("ri_generation", 32, 8)
  h:field("modified_length", 64, 32, NAMED)
end

local function response_with_data(h)
  h:field("message_id", 16, 16, IF_NONZERO)
  h:field("read_request_message_id", 64, 16, NAMED)
  h:field("payload_length", 82, 14)
  h:field("modified_length", 96, 32, NAMED)
  h:field("message_offset", 128, 32, NAMED)
end

local function small_response_with_data(h)
  h:field("payload_length", 18, 14)
  h:field("original_request_psn", 64, 32, NAMED)
end

local SES_LAYOUTS = {
  SMALL_REQUEST = { bytes = 20, start = request_start, rest = small_request },
  MEDIUM_REQUEST = { bytes = 32, start = request_start, rest = medium_request },
  STANDARD_REQUEST = { bytes = 44, start = request_start, rest = standard_request },
  RESPONSE = { bytes = 12, start = response_start, rest = response },
  RESPONSE_W_DATA = { bytes = 20, start = response_start, rest = response_with_data },
  SMALL_RESPONSE_W_DATA = { bytes = 12, start = response_start, rest = small_response_with_data },
}

local function read_atomic(packet)
  local two_operands = packet.offset < packet.captured
    and TWO_OPERANDS[ATOMIC_OPERATIONS[packet.tvb(packet.offset, 1):uint()]]
  local h = take_header(packet, "atomic", two_operands and 36 or 4)
  if not h then return "truncated_ses" end
  h:field("operation", 0, 8, BARE)
  h:field("datatype", 8, 8, BARE)
  h:field("control", 16, 8)
  if two_operands then
    h:field("compare", 32, 128)
    h:field("swap", 160, 128)
  end
end

local function read_rendezvous(packet)
  local h = take_header(packet, "rendezvous", 24)
  if not h then return "truncated_ses" end
  h:field("eager_length", 0, 32, NAMED)
  h:field("ri_generation", 32, 8)
  h:field("pid_on_fep", 40, 12)
  h:field("resource_index", 52, 12)
  h:field("read_offset", 64, 64)
  h:field("read_key", 128, 64)
end

local function read_sync(packet)
  local h = take_header(packet, "sync", 4)
  if not h then return "truncated_ses" end
  h:field("group", 0, 16, NAMED)
  h:field("count", 16, 16, NAMED)
end

local function read_ses(packet)
  if packet.next_hdr == "NONE" then return end
  local layout = SES_LAYOUTS[packet.next_hdr]
  if not layout then return "unknown_next_header" end
  local h = take_header(packet, "ses", layout.bytes)
  if not h then return "truncated_ses" end
  local opcode = layout.start(h)
  layout.rest(h, opcode)
  if ATOMIC_OPCODES[opcode] then return read_atomic(packet) end
  if RENDEZVOUS_OPCODES[opcode] then return read_rendezvous(packet) end
  if SYNC_OPCODES[opcode] then return read_sync(packet) end
  if opcode == "DEFERRABLE_SEND" and packet.next_hdr == "STANDARD_REQUEST" then
    read_chunk(packet, h)
  end
end

---- TSS ----

local function is_encrypted(tvb, start)
  return tvb:len() > start and PDS_TYPES[tvb(start, 1):bitfield(0, 5)] == "TSS"
end

local function read_tss(packet)
  local has_ssi = packet.tvb(packet.offset, 1):bitfield(5, 1) == 1
  local tsc = has_ssi and 64 or 32
  local h = take_header(packet, "tss", has_ssi and 16 or 12)
  if not h then
    take_header(packet, "pds", 1):field("type", 0, 5, BARE)
    return "truncated_pds"
  end
  table.insert(packet.info, "TSS")
  h:field("an", 7, 1, NAMED)
  h:field("sdi", 8, 24, NAMED)
  if has_ssi then h:field("ssi", 32, 32, NAMED) end
  h:field("epoch", tsc, 16, NAMED)
  h:field("counter", tsc + 16, 48, NAMED)
  packet.tree:add(fields.encrypted, 1):set_generated()
  table.insert(packet.info, "encrypted")
  packet.length = packet.length - ICV_BYTES
  if packet.length < packet.offset then return "truncated_pds" end
end

---- The headers round UET ----

local outer = {}
for _, name in ipairs({
  "ip.src", "ip.dsfield", "ip.len", "ipv6.src", "ipv6.tclass", "ipv6.plen", "udp.length",
}) do
  outer[name] = Field.new(name)
end

-- The last of its name, since a tunnel brings one more.
local function innermost(name)
  local found = { outer[name]() }
  return found[#found]
end

-- Where in the frame the IP header says that its packet ends.
local function end_of_ip(source, is_v6)
  if is_v6 then return source.offset + 32 + innermost("ipv6.plen").value end
  return source.offset - 12 + innermost("ip.len").value
end

local function read_envelope(tvb, pinfo, has_udp)
  local v4, v6 = innermost("ip.src"), innermost("ipv6.src")
  local is_v6 = v6 and (not v4 or v6.offset > v4.offset)
  local source = is_v6 and v6 or v4
  local traffic_class = innermost(is_v6 and "ipv6.tclass" or "ip.dsfield").value
  local envelope = {
    start = has_udp and 0 or ENTROPY_BYTES, -- Of the PDS or TSS header in `tvb`.
    trimmed = TRIMMED_DSCPS[math.floor(traffic_class / 4)],
    marked = traffic_class % 4 == ECN_MARKED,
  }
  -- A reassembled packet lies apart from its IP header.
  if pinfo.fragmented or tvb:offset() <= source.offset then
    envelope.flaw = "fragment"
    return envelope
  end
  if end_of_ip(source, is_v6) > source.source:reported_len() then
    envelope.flaw = "truncated_frame"
  end
  envelope.covered = source.source:raw(source.offset, tvb:offset() - source.offset)
  if has_udp then
    envelope.covered = envelope.covered:sub(1, -3) .. "\0\0" -- The checksum counts as 0.
    if not envelope.trimmed and innermost("udp.length").value > UDP_BYTES + tvb:reported_len() then
      envelope.flaw = "truncated_frame"
    end
  end
  return envelope
end

---- The CRC trailer ----

local band, bxor, rshift = bit.band, bit.bxor, bit.rshift

local CRC_TABLE = {}
for byte = 0, 255 do
  local remainder = byte
  for _ = 1, 8 do remainder = bxor(rshift(remainder, 1), band(remainder, 1) * 0x82f63b78) end
  CRC_TABLE[byte] = remainder
end

local function crc32c(data)
  local remainder, byte_of = bit.bnot(0), string.byte
  for i = 1, #data do
    remainder = bxor(rshift(remainder, 8), CRC_TABLE[band(bxor(remainder, byte_of(data, i)), 0xff)])
  end
  return bit.bnot(remainder) % 0x100000000
end

-- No header says whether a CRC follows, but a fabric has it on all packets or on none. These are
-- the first frames to show either, kept by number since Wireshark revisits frames in any order.
local first_with_crc, first_without_crc

function uet.init()
  first_with_crc, first_without_crc = math.huge, uet.prefs.no_crc and 0 or math.huge
end

local function ends_with_its_crc(tvb, envelope)
  local covered = tvb:len() - CRC_BYTES
  return covered >= envelope.start and tvb:len() == tvb:reported_len()
    and crc32c(envelope.covered .. tvb:raw():sub(1, covered)) == tvb(covered, CRC_BYTES):uint()
end

local function new_packet(tvb, tree, start, trailer_bytes)
  local length = math.max(tvb:reported_len() - trailer_bytes, start)
  return {
    tvb = tvb, tree = tree, info = {}, offset = start, length = length,
    captured = math.min(tvb:len(), length),
  }
end

-- Takes fields and shows none, for a trial reading.
local NO_TREE = { add = function(self) return self end, set_generated = function() end }

local function has_no_room_for_crc(tvb, start)
  local trial = new_packet(tvb, NO_TREE, start, 0)
  return not (read_pds(trial) or read_ses(trial)) and trial.length - trial.offset < CRC_BYTES
end

local function judge_crc(tvb, envelope, frame)
  if envelope.trimmed or is_encrypted(tvb, envelope.start) then return "absent" end
  if envelope.flaw then return "unknown" end
  if ends_with_its_crc(tvb, envelope) then
    first_with_crc = math.min(first_with_crc, frame)
    return "good"
  end
  if frame < first_with_crc then
    if frame < first_without_crc and has_no_room_for_crc(tvb, envelope.start) then
      first_without_crc = frame
    end
    if frame >= first_without_crc then return "absent" end
  end
  return tvb:len() < tvb:reported_len() and "unknown" or "bad"
end

---- The packet ----

local function add_finding(packet, name, value, word)
  packet.info[#packet.info + 1] = word
  return packet.tree:add(fields[name], value):set_generated()
end

local function read_packet(tvb, tree, envelope, crc)
  local lost_its_end = envelope.trimmed or envelope.flaw
  local trailer_bytes = (crc == "absent" or lost_its_end) and 0 or CRC_BYTES
  local packet = new_packet(tvb, tree, envelope.start, trailer_bytes)
  local snapped = packet.captured < packet.length
  local flaw
  if is_encrypted(tvb, envelope.start) then
    flaw = read_tss(packet)
  else
    flaw = read_pds(packet) or read_ses(packet)
  end
  if not flaw and not lost_its_end then
    local bytes = packet.length - packet.offset
    add_finding(packet, "payload_bytes", bytes, bytes > 0 and "payload_bytes=" .. bytes or nil)
  end
  -- A header that a switch or the capture cut short is not the sender's fault.
  local excused = flaw and flaw:find("^truncated") and (lost_its_end or snapped)
  return packet, envelope.flaw or not excused and flaw
end

local function dissect(tvb, pinfo, tree, envelope)
  local crc = judge_crc(tvb, envelope, pinfo.number)
  local packet, flaw = read_packet(tvb, tree, envelope, crc)
  local snapped = tvb:len() < tvb:reported_len()
  if envelope.marked then table.insert(packet.info, "ecn=CE") end
  add_finding(packet, "trimmed", envelope.trimmed and 1 or 0,
    envelope.trimmed and "class=" .. envelope.trimmed)
  add_finding(packet, "snapped", snapped and 1 or 0, snapped and "snapped" or nil)
  add_finding(packet, "crc", crc, crc == "bad" and "crc=bad" or nil)
  if envelope.trimmed then tree:add_proto_expert_info(experts.trimmed) end
  if crc == "bad" then tree:add_proto_expert_info(experts.bad_crc) end
  if flaw then
    add_finding(packet, "malformed", flaw, "malformed=" .. flaw)
    tree:add_proto_expert_info(experts.malformed, "Malformed: " .. flaw)
  end
  pinfo.cols.protocol:set("UET")
  pinfo.cols.info:set(table.concat(packet.info, " "))
end

function uet.dissector(tvb, pinfo, root)
  local has_udp = pinfo.port_type == 3 -- PT_UDP, which Wireshark does not export.
  -- The source port is entropy, so a match on it means nothing. Nor does what ICMP quotes.
  if pinfo.in_error_pkt or has_udp and pinfo.match_uint ~= pinfo.dst_port then return 0 end
  if not has_udp and tvb:len() < ENTROPY_BYTES then return 0 end
  local tree = root:add(uet, tvb())
  if has_udp then
    tree:add(fields.entropy, pinfo.src_port):set_generated()
  else
    tree:add(fields.entropy, tvb(0, 2))
  end
  dissect(tvb, pinfo, tree, read_envelope(tvb, pinfo, has_udp))
  return tvb:len()
end

local udp_ports = DissectorTable.get("udp.port")
local registered_ports = DEFAULT_PORTS
udp_ports:add(registered_ports, uet)
for _, protocol in ipairs(IP_PROTOCOLS) do DissectorTable.get("ip.proto"):add(protocol, uet) end

function uet.prefs_changed()
  udp_ports:remove(registered_ports, uet)
  registered_ports = uet.prefs.ports
  udp_ports:add(registered_ports, uet)
end
