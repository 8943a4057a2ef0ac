"""UET packets as literal bytes, each with the values that the published format gives its fields."""


def fields(header, **values):
    return {f"{header}.{name}": value for name, value in values.items()}


def pds(**values):
    return fields("pds", **values)


def ses(**values):
    return fields("ses", **values)


WORKED_HEADERS = (
    "118c ffff 00100000 0001 0000"
    "010b 0001 00000007 0002 0003 0000000000001000 00000009 0000000000000055"
    "0000000000000000 00000004"
)
WORKED = WORKED_HEADERS + "deadbeef"
WORKED_FIELDS = {
    **pds(type="RUD_REQUEST", next_hdr="STANDARD_REQUEST", retx=False, ar=True, syn=True,
          clear_psn_offset=-1, psn=0x100000, spdcid=1, use_rsv_pdc=False, psn_offset=0),
    **ses(opcode="WRITE", version=0, dc=False, ie=False, rel=True, hd=False, eom=True, som=True,
          message_id=1, ri_generation=0, job_id=7, pid_on_fep=2, resource_index=3,
          buffer_offset=0x1000, initiator=9, match_bits=0x55, header_data=0, request_length=4),
    "entropy": 0xC001, "payload_bytes": 4, "crc": "good", "trimmed": False, "snapped": False,
}

IDS = "98765432 3456 9abc"
ADDRESS = "77abcdef f678 f9ab"  # With the reserved bits set.
OFFSET, INITIATOR, KEY = "fedcba9876543211", "fedcba98", "1122334455667788"
SMALL, MEDIUM, STANDARD = "3080 0000", "3100 0000", "3180 0000"  # UUD headers before each form.


def standard(start, data="aabbccddeeff0011"):
    return f"{STANDARD} {start} 1234 {ADDRESS} {OFFSET} {INITIATOR} {KEY} {data} 99887766"


def chunk(inc_info, length, address="0000 0000"):
    return (f"1180 ffff {IDS} 080f 0001 00000007 {address} 0000002a00000000 00000003 {inc_info}"
            f"ffffffffffff0000 {length}")


# Headers with no payload. A value of None says that the field must be absent.
HEADERS = [
    (WORKED_HEADERS, pds(psn=0x100000)),
    (f"1810 fff0 {IDS}", pds(type="ROD_REQUEST", next_hdr="NONE", retx=True, ar=False, syn=False,
                             clear_psn_offset=-16, psn=0x98765432, spdcid=0x3456, dpdcid=0x9ABC,
                             psn_offset=None)),
    ("6804 0000 00000001 0002 1876 77887766",
     pds(type="RUD_CC_REQUEST", use_rsv_pdc=True, psn_offset=0x876, dpdcid=None, ccc_id=0x77,
         credit_target=0x887766)),
    ("7004 0000 00000001 0002 8876 01000002",
     pds(type="ROD_CC_REQUEST", use_rsv_pdc=True, ccc_id=1, credit_target=2)),
    ("2010 0000 99887766", pds(type="RUDI_REQUEST", m=False, retx=True, pkt_id=0x99887766)),
    ("2820 0000 00000001", pds(type="RUDI_RESPONSE", m=True, retx=False, pkt_id=1)),
    ("3822 ffdc 62231120 3456 789a",
     pds(type="ACK", m=True, retx=False, p=False, req="CLEAR", ack_psn_offset=-36,
         cack_psn=0x62231120, ack_psn=0x622310FC, spdcid=0x3456, dpdcid=0x789A)),
    ("3814 0010 fffffff3 0001 0002", pds(retx=True, req="CLOSE", ack_psn=3)),
    ("3808 9876 00000001 0001 0002", pds(p=True, req="NONE", probe_opaque=0x9876, ack_psn=None)),
    (f"4000 0000 {IDS} 0f87 fffe f23456789abcdef1 99aa c1 887766 8765",
     pds(type="ACK_CC", cc_type="NSCC", cc_flags=15, mpr=0x87, sack_psn_offset=-2,
         sack_bitmap=0xF23456789ABCDEF1, service_time=0x99AA, rc=True, rcv_cwnd_pend=0x41,
         rcvd_bytes=0x887766, ooo_count=0x8765)),
    (f"4000 0000 {IDS} 1001 0000 0000000000000000 abcdef 000000 0005",
     pds(cc_type="CREDIT", credit=0xABCDEF, ooo_count=5, service_time=None)),
    (f"4000 0000 {IDS} e001 0000 0000000000000000 {KEY}",
     pds(cc_type=0xE, cc_state=0x1122334455667788)),
    (f"4800 0000 {IDS} 3001 0000 0000000000000001 {KEY}{OFFSET}",
     pds(type="ACK_CCX", ccx_type=3, sack_bitmap=1, cc_state=0x1122334455667788FEDCBA9876543211)),
    (f"5020 0d87 {IDS} 56789abc",
     pds(type="NACK", m=True, retx=False, nt=False, nack_code="ROD_OOO", vendor_code=0x87,
         nack_psn=0x98765432, spdcid=0x3456, dpdcid=0x9ABC, payload=0x56789ABC)),
    (f"5018 0c00 {IDS} 00000000", pds(retx=True, nt=True, nack_code=0xC, pkt_id=0x98765432)),
    (f"6000 1500 {IDS} 00000000 {OFFSET}{KEY}",
     pds(type="NACK_CCX", nack_code="INVALID_SYN", ccx_type=15,
         cc_state=0xEDCBA98765432111122334455667788)),
    (f"5b08 9876 {IDS} 00000040",
     pds(type="CONTROL", ctl_type="PROBE", isrod=False, ar=True, probe_opaque=0x9876,
         psn=0x98765432, dpdcid=0x9ABC, payload=0x40)),
    (f"5b80 0000 {IDS} abcdef00", pds(ctl_type="CREDIT", credit=0xABCDEF)),
    (f"5c00 0000 {IDS} 77887766",
     pds(ctl_type="CREDIT_REQUEST", ccc_id=0x77, credit_target=0x887766)),
    ("5cb4 0000 00000001 0002 0876 00000000",
     pds(ctl_type="NEGOTIATION", isrod=True, retx=True, syn=True, psn_offset=0x876)),
    (standard("0235"), {
        "pds.type": "UUD_REQUEST",
        **ses(opcode="READ", dc=True, ie=True, rel=False, hd=True, eom=False, som=True,
              message_id=0x1234, ri_generation=0x77, job_id=0xABCDEF, pid_on_fep=0x678,
              resource_index=0x9AB, buffer_offset=0xFEDCBA9876543211, initiator=0xFEDCBA98,
              match_bits=0x1122334455667788, header_data=0xAABBCCDDEEFF0011,
              request_length=0x99887766, message_offset=None)}),
    (standard("0542", "ffffe345 77665544"),
     ses(opcode="SEND", version=1, som=False, payload_length=0x2345, message_offset=0x77665544,
         header_data=None)),
    (standard("0b03"), ses(opcode="DEFERRABLE_TSEND", initiator_token=0xFEDCBA98,
                           target_token=0x76543211, buffer_offset=None)),
    (standard("0c03"), ses(opcode="DEFERRABLE_RTR", initiator_token=0x11223344,
                           target_token=0x55667788, match_bits=None)),
    (f"{SMALL} 0203 d234 {ADDRESS} {OFFSET}",
     ses(request_length=0x1234, buffer_offset=0xFEDCBA9876543211, initiator=None)),
    (f"{MEDIUM} 0903 1234 {ADDRESS} {OFFSET} {INITIATOR} {KEY}",
     ses(opcode="TAGGED_SEND", request_length=0x1234, buffer_offset=0xFEDCBA9876543211,
         initiator=0xFEDCBA98, match_bits=0x1122334455667788, message_id=None)),
    (f"{MEDIUM} 0707 0000 {ADDRESS} {OFFSET} {INITIATOR} {KEY}",
     ses(opcode="DATAGRAM_SEND", header_data=0xFEDCBA9876543211, buffer_offset=None)),
    (standard("0d03") + "0a0cc700",
     fields("atomic", operation="BXOR", datatype="FLOAT_COMPLEX", control=0xC7, swap=None)),
    (f"{SMALL} 0403 0020 {ADDRESS} {OFFSET} 13090000 {KEY}{OFFSET} {OFFSET}{KEY}",
     fields("atomic", operation="MSWAP", datatype="UINT128",
            compare=0x1122334455667788FEDCBA9876543211, swap=0xFEDCBA98765432111122334455667788)),
    (standard("0a03") + f"00001000 55 123456 {OFFSET} {KEY}",
     fields("rendezvous", eager_length=0x1000, ri_generation=0x55, pid_on_fep=0x123,
            resource_index=0x456, read_offset=0xFEDCBA9876543211, read_key=0x1122334455667788)),
    (standard("1003") + "0102 0304", fields("sync", group=0x102, count=0x304)),
    (f"3a00 0000 {IDS} 411c 1234 99654321 09abcdef",
     ses(list="OVERFLOW", response_opcode="RESPONSE", return_code="BAD_MKEY", message_id=0x1234,
         ri_generation=0x99, job_id=0x654321, modified_length=0x9ABCDEF)),
    ("2a80 0000 00000001 0201 1234 00654321 4321 e321 87654321 09abcdef",
     ses(list="EXPECTED", response_opcode="RESPONSE_W_DATA", return_code="OK", message_id=0x1234,
         read_request_message_id=0x4321, payload_length=0x2321, modified_length=0x87654321,
         message_offset=0x9ABCDEF)),
    ("2b00 0000 00000001 0224 e321 00654321 87654321",
     ses(return_code="DROPPED", payload_length=0x2321, original_request_psn=0x87654321)),
    (chunk("0003123450080000", "00000000"), fields("chunk", collective="BARRIER", csn=8)),
    (chunk("0003123450080000", "00000000", address="0002 0003"), {"chunk.collective": None}),
]

CHUNK = chunk("0001123450071002", "00000004") + "803f803f"
CHUNK_FIELDS = fields("chunk", collective="ALLREDUCE", cid=0x12345, csn=7, datatype="BF16",
                      operator="SUM", count=2**48 - 1, root=0, rank=3, token=42)

FAULT = (chunk("00f0123450070000", "00000048") + "0100 0002 00000000"
         "0001000000070a02 0000000004000000 0001000000070401 0000000002000000"
         "f2" + "00" * 30 + "80")
FAULT_FIELDS = {
    "chunk.collective": "FAULT",
    **fields("fault", kind="MISMATCH", ranks="ranks 1, 4-7, 255", usual_rank=2),
    **fields("fault.usual", datatype="FLOAT", operator="SUM", count=1024),
    **fields("fault.odd", datatype="INT32", operator="MAX", count=512),
}

# The ciphertext looks like a PDS header, and must not be read as one.
TSS = "08000001 1dc074e500000023" + WORKED + "56db3b62ac97d6c2e4a899d62f4b2f63"
TSS_WITH_SSI = "0dabcdef 01020304 0001ffffffffffff" + WORKED + "00" * 16

# For each field: a packet with a place for the code, and names for codes that count up.
NAMES = {
    "pds.nack_code": (lambda code: f"5000 {code:02x}00 {IDS} 00000000", """
        - TRIMMED TRIMMED_LASTHOP TRIMMED_ACK NO_PDC_AVAIL NO_CCC_AVAIL NO_BITMAP NO_PKT_BUFFER
        NO_GTD_DEL_AVAIL NO_SES_MSG_AVAIL NO_RESOURCE PSN_OOR_WINDOW - ROD_OOO INV_DPDCID
        PDC_HDR_MISMATCH CLOSING CLOSING_IN_ERR PKT_NOT_RCVD GTD_RESP_UNAVAIL ACK_WITH_DATA
        INVALID_SYN PDC_MODE_MISMATCH NEW_START_PSN RCVD_SES_PROCG UNEXP_EVENT RCVR_INFER_LOSS
        NO_SES_SYNC_AVAIL -"""),
    "pds.ctl_type": (lambda code: f"{0x5800 | code << 7:04x} 0000 {IDS} 00000000", """
        NOOP ACK_REQUEST CLEAR_COMMAND CLEAR_REQUEST CLOSE_COMMAND CLOSE_REQUEST PROBE CREDIT
        CREDIT_REQUEST NEGOTIATION"""),
    "ses.opcode": (lambda code: standard(f"{code:02x}03") + "00" * 24, """
        NO_OP WRITE READ ATOMIC FETCHING_ATOMIC SEND RENDEZVOUS_SEND DATAGRAM_SEND DEFERRABLE_SEND
        TAGGED_SEND RENDEZVOUS_TSEND DEFERRABLE_TSEND DEFERRABLE_RTR TSEND_ATOMIC
        TSEND_FETCH_ATOMIC MSG_ERROR SYNC_WRITE SYNC_ATOMIC -"""),
    "ses.return_code": (lambda code: f"3a00 0000 {IDS} 00{code:02x} 0000 00000000 00000000", """
        NULL OK BAD_GENERATION DISABLED DISABLED_GEN NO_MATCH UNSUPPORTED_OP UNSUPPORTED_SIZE
        AT_INVALID AT_PERM AT_ATS_ERROR AT_NO_TRANS AT_OUT_OF_RANGE HOST_POISONED
        HOST_UNSUCCESS_CMPL AMO_UNSUPPORTED_OP AMO_UNSUPPORTED_DT AMO_UNSUPPORTED_SIZE
        AMO_UNALIGNED AMO_FP_NAN AMO_FP_UNDERFLOW AMO_FP_OVERFLOW AMO_FP_INEXACT PERM_VIOLATION
        OP_VIOLATION BAD_INDEX BAD_PID BAD_JOB_ID BAD_MKEY BAD_ADDR CANCELLED UNDELIVERABLE UNCOR
        UNCOR_TRNSNT TOO_LONG INITIATOR_ERROR DROPPED -"""),
    "atomic.operation": (lambda code: standard("0303") + f"{code:02x}000000" + "00" * 32, """
        MIN MAX SUM DIFF PROD LOR LAND BOR BAND LXOR BXOR READ WRITE CSWAP CSWAP_NE CSWAP_LE
        CSWAP_LT CSWAP_GE CSWAP_GT MSWAP INVAL -"""),
    "atomic.datatype": (lambda code: standard("0303") + f"00{code:02x}0000", """
        INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 INT128 UINT128 FLOAT DOUBLE FLOAT_COMPLEX
        DOUBLE_COMPLEX LONG_DOUBLE LONG_DOUBLE_COMPLEX BF16 FP16 FP8_E4M3 FP8_E5M2 -"""),
}
