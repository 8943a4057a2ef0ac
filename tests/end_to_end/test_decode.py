"""`weft decode` and the Wireshark dissector, held to the same literal values."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import uet_samples as samples
from frames import COOKED, COOKED2, RAW_IP, Snapped, frame, ip, link, pcap, record
from harness import SOURCE, WEFT, run, weft
from uet_samples import WORKED, WORKED_FIELDS, fields, pds, ses

CAPTURES = os.environ.get("WEFT_CAPTURES")  # Read now: each test runs without WEFT_ variables.
GOOD = frame(WORKED)
ARP = bytes.fromhex("ffffffffffff 020000000001 0806") + bytes(28)
UET_OFFSET = 42
needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="no tshark")


def flatten(tree, prefix=""):
    flat = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{name}.")
        elif isinstance(value, str):
            flat[prefix + name] = int(value, 16) if value.startswith("0x") else value
        else:
            assert abs(value) < 2**53, "a reader that has only doubles would lose bits"
            flat[prefix + name] = value
    return flat


def read_with_weft(path, port=None, no_crc=False):
    flags = (["--port", port] if port else []) + (["--no-crc"] if no_crc else [])
    packets = json.loads(weft("decode", "--json", *flags, path).stdout)["packets"]
    return {packet["frame"]: flatten(packet) for packet in packets}


def tshark(path, *flags):
    """Runs with a home of its own, so that no installed plugin or preference takes part."""
    script = SOURCE / "tools/wireshark/uet.lua"
    result = run("tshark", "-n", "-X", f"lua_script:{script}", "-r", path, *flags,
                 env={"PATH": os.environ["PATH"], "HOME": "/nonexistent"})
    assert not re.search(r"Lua Error|Lua:|Dissector bug", result.stdout + result.stderr)
    return result.stdout


def value_of(field):
    shown, label = field.get("show"), field.get("showname")
    if field.get("name").endswith(("cc_state", "compare", "swap")):
        return int(shown.replace(":", ""), 16)
    if (code := re.fullmatch(r"\w+: (\w+) \(\d+\)", label)) and code[1] != "Unknown":
        return code[1]
    if label.endswith(("True", "False")):
        return label.endswith("True")
    return int(shown, 0) if re.fullmatch(r"-?\d+|0x\w+", shown) else shown


def read_with_tshark(path, port=None, no_crc=False):
    flags = ["-o", f"uet.ports:4793-4824,{port}"] if port else []
    flags += ["-o", "uet.no_crc:TRUE"] if no_crc else []
    pdml = ElementTree.fromstring(tshark(path, "-T", "pdml", "-J", "uet _ws.lua.error", *flags))
    return {
        number: {field.get("name")[4:]: value_of(field) for field in uet.iter("field")
                 if field.get("name").startswith("uet.")}
        for number, packet in enumerate(pdml, 1) for uet in packet.findall("proto[@name='uet']")
    }


@pytest.fixture(params=[read_with_weft, pytest.param(read_with_tshark, marks=needs_tshark)])
def read(request):
    return request.param


@pytest.fixture
def save(tmp_path):
    def write(content):
        (tmp_path / "capture").write_bytes(content)
        return tmp_path / "capture"

    return write


def assert_fields(packet, expected, context):
    assert {name: packet.get(name) for name in expected} == expected, context


@pytest.fixture
def check(read, save):
    """Takes pairs of a frame and its fields, or None for a frame that is not UET."""

    def check_all(cases, kind=1, **options):
        packets = read(save(pcap([item for item, _ in cases], kind)), **options)
        for number, (item, expected) in enumerate(cases, 1):
            assert (number in packets) == (expected is not None), item
            assert_fields(packets.get(number), expected or {}, item)

    return check_all


def test_the_builder_gives_the_worked_packet():
    udp = "c0a82a01 c0a82a02 c001 12b9 0048 0000"
    assert GOOD.endswith(bytes.fromhex(udp + WORKED + "32cd30cf"))


def test_every_header(check):
    sound = {"crc": "good", "malformed": None}
    check([(frame(uet), {**values, **sound, "payload_bytes": 0}) for uet, values in samples.HEADERS]
          + [(GOOD, WORKED_FIELDS), (frame(samples.CHUNK), samples.CHUNK_FIELDS),
             (frame(samples.FAULT), samples.FAULT_FIELDS)])


def test_every_name(check):
    check([(frame(packet_with(code)), {field: code if name == "-" else name})
           for field, (packet_with, names) in samples.NAMES.items()
           for code, name in enumerate(names.split())])


def test_encrypted_packets_show_only_their_security_header(check):
    hidden = {"encrypted": True, "pds.type": None, "crc": "absent", "payload_bytes": 60}
    check([
        (frame(samples.TSS, crc=False),
         hidden | fields("tss", an=0, sdi=1, ssi=None, epoch=0x1DC0, counter=0x74E500000023)),
        (frame(samples.TSS_WITH_SSI, crc=False, protocol=253),
         hidden | fields("tss", an=1, sdi=0xABCDEF, ssi=0x01020304, epoch=1, counter=2**48 - 1)),
    ] + [(frame(samples.TSS, crc=False, dscp=16, keep=40), {"tss.sdi": 1, "malformed": None})]
      + [(frame(bytes.fromhex(samples.TSS)[:size], crc=False), {"malformed": "truncated_pds"})
         for size in range(1, 28)])


def test_every_encapsulation(check):
    forms = [
        {"version": 6}, {"protocol": 253}, {"protocol": 254, "version": 6}, {"port": 4824},
        {"checksum": 0xBEEF}, {"options": bytes.fromhex("01010100")}, {"port": 5000},
        {"version": 6, "options": bytes.fromhex("1100 0104 00000000")}, {"dscp": 46, "ecn": 3},
    ]
    frames = [frame(WORKED, **form) for form in forms] + [
        link(ip(WORKED), tags="8100 0005"), link(ip(WORKED), tags="88a8 0001 8100 0005"),
        GOOD + bytes(6),
    ]
    others = [ARP, frame(WORKED, port=4825), frame(WORKED, port=40000, entropy=4793),
              frame(WORKED, protocol=252)]
    check([(item, WORKED_FIELDS) for item in frames] + [(item, None) for item in others], port=5000)


@pytest.mark.parametrize("kind", [RAW_IP, COOKED, COOKED2])
def test_other_link_types(check, kind):
    check([(link(ip(WORKED, version=version), kind), WORKED_FIELDS) for version in (4, 6)], kind)


def test_trimmed_packets(check):
    trimmed = {"trimmed": True, "crc": "absent", "malformed": None, "payload_bytes": None}
    header = trimmed | {"pds.psn": 0x100000, "ses.opcode": None}
    check([
        (frame(WORKED, dscp=16, keep=24).ljust(60, b"\0"), header),
        (frame(WORKED, dscp=18, keep=24, version=6), header),
        (frame(WORKED, dscp=16, keep=20, protocol=253), header),
        (frame("4000" + "00" * 30, dscp=16, keep=24), trimmed | {"pds.type": "ACK_CC"}),
        (frame(WORKED, dscp=8, keep=24), {"pds.psn": 0x100000, "malformed": "truncated_frame"}),
    ])


def test_a_flipped_bit_is_a_bad_crc(check):
    def flipped(offset):
        return GOOD[:offset] + bytes([GOOD[offset] ^ 0x80]) + GOOD[offset + 1:]

    covered = [*range(26, 34), *range(UET_OFFSET, len(GOOD))]
    check([(flipped(offset), {"crc": "bad"}) for offset in covered])


def test_a_capture_without_trailers(check):
    data, ack = frame(WORKED, crc=False), frame("3800" + "00" * 10, crc=False)
    bare = {"crc": "absent", "malformed": None}
    check([(ack, bare), (data, bare | {"payload_bytes": 4}), (GOOD, {"crc": "good"}),
           (ack, {"crc": "bad"})])
    check([(data, bare | {"payload_bytes": 4})], no_crc=True)


def test_malformed_packets_give_their_reason(check):
    check([
        (frame("f800" + "00" * 14), {"malformed": "unknown_pds_type", "pds.type": 31}),
        (frame("5d00" + "00" * 14), {"malformed": "unknown_pds_type", "pds.type": "CONTROL"}),
        (frame("3380 0000"), {"malformed": "unknown_next_header", "pds.next_hdr": 7}),
        (GOOD[:-10], {"malformed": "truncated_frame", "pds.psn": 0x100000}),
        (frame(WORKED, protocol=253, version=6)[:-1], {"malformed": "truncated_frame"}),
        (frame(samples.standard("0303")), {"malformed": "truncated_ses", "ses.opcode": "ATOMIC"}),
        (frame(""), {"malformed": "truncated_pds", "pds.type": None}),
        (GOOD, WORKED_FIELDS),
    ])


def test_every_truncation_by_the_sender(check):
    pds_bytes = {2: 12, 3: 12, 4: 8, 5: 8, 6: 4, 7: 12, 8: 32, 9: 40, 12: 32}
    cases = []
    for uet in (bytes.fromhex(text) for text, _ in samples.HEADERS):
        for size in range(len(uet)):
            reason = "truncated_pds" if size < pds_bytes.get(uet[0] >> 3, 16) else "truncated_ses"
            cases.append((frame(uet[:size]), {"malformed": reason, "crc": "good"}))
    check(cases)


def test_every_truncation_by_the_snap_length(check):
    cut = {"snapped": True, "crc": "unknown", "malformed": None}
    texts = [text for text, _ in samples.HEADERS] + [samples.FAULT]
    wholes = [frame(text) for text in texts] + [frame(WORKED, protocol=253)]
    check([(GOOD, {})] + [(Snapped(GOOD, kept), None) for kept in range(UET_OFFSET)]
          + [(Snapped(whole, kept), cut)
             for whole in wholes for kept in range(UET_OFFSET + 1, len(whole))]
          + [(Snapped(frame(samples.CHUNK), 98), samples.CHUNK_FIELDS | {"payload_bytes": 4})])


@pytest.mark.skipif(not CAPTURES or not Path(CAPTURES).exists(), reason="no captures")
def test_samples_of_another_implementation(read):
    """Made by xdp2's generators (Tom Herbert, BSD-2-Clause). They have no payload and no CRC."""
    expected = {
        "pds": {
            1: pds(psn=0x98765432, dpdcid=0x9ABC) | ses(opcode="READ", job_id=0xABCDEF),
            5: pds(type="ROD_CC_REQUEST", use_rsv_pdc=True, credit_target=0x887766),
            7: pds(sack_bitmap=0x123456789ABCDEF0, rcv_cwnd_pend=0x7F) | ses(return_code="AT_PERM"),
            8: {"malformed": "truncated_ses"},
            10: pds(ctl_type="CREDIT_REQUEST", probe_opaque=0x9876),
            13: pds(type="RUDI_REQUEST", pkt_id=0x99887766),
        },
        "ses": {
            3: ses(initiator_token=0x87654321, target_token=0x12345678),
            6: fields("atomic", operation="CSWAP_GE", swap=0x0123456789ABCDEFFEDCBA0987654321),
            10: ses(payload_length=0x321, message_offset=0x09ABCDEF),
            11: {"malformed": "truncated_ses"},
        },
    }
    for name, frames in expected.items():
        packets = read(Path(CAPTURES) / f"xdp2-{name}-samples.pcap")
        assert {packet["crc"] for packet in packets.values()} == {"absent"}
        for number, values in frames.items():
            assert_fields(packets[number], values, (name, number))


WORKED_WORDS = ("RUD_REQUEST ar syn psn=1048576 spdcid=1 psn_offset=0 "
                "WRITE som eom message_id=1 request_length=4 payload_bytes=4")
MIXED = [GOOD, ARP, frame(WORKED, dscp=18, ecn=3, keep=24), GOOD[:-1] + b"\0", frame("0000")]


def test_lines_and_summary(save):
    result = weft("decode", save(pcap(MIXED)))
    start = "1700000000.000000123 192.168.42.1 > 192.168.42.2"
    assert result.stdout.splitlines() == [
        f"1 {start} entropy=49153 {WORKED_WORDS} crc=good",
        f"3 {start} class=TRIMMED_LASTHOP ecn=CE length=72 entropy=49153 "
        "RUD_REQUEST ar syn psn=1048576 spdcid=1 psn_offset=0",
        f"4 {start} entropy=49153 {WORKED_WORDS} crc=bad",
        f"5 {start} entropy=49153 type=0x0 crc=good malformed=unknown_pds_type",
    ]
    assert result.stderr == (
        "frames: 4 UET (1 malformed, 1 with a bad CRC, 1 trimmed, 1 ECN-marked), 1 other\n")


def test_verbose_shows_every_field_and_no_payload(save):
    path = save(pcap([link(ip(WORKED, version=6, dscp=10, ecn=2), tags="8100 2005")]))
    text = weft("decode", "-v", path).stdout
    assert "\n  pds:\n    type: RUD_REQUEST\n" in text and "deadbeef" not in text
    packet = read_with_weft(path)[1]
    assert len(re.findall(": ", text)) == len(packet) - 1  # The frame's number is the title.
    assert_fields(packet, {"vlan": 5, "udp.port": 4793, "ip.class": "TRIMMABLE_RTX"} | fields(
        "ip", source="2001:db8::1", destination="2001:db8::2", dscp=10, ecn="ECT0", ttl=64), text)


def test_only_a_first_fragment_is_shown(save):
    frames = [frame(WORKED, fragment=0x2000, keep=32), frame(WORKED, fragment=4)]
    packets = read_with_weft(save(pcap(frames)))
    assert [packet["malformed"] for packet in packets.values()] == ["fragment"]


@needs_tshark
def test_info_column_filters_and_expert_info(save):
    columns = ["-T", "fields", "-e", "_ws.col.Info", "-e", "_ws.expert.message"]
    rows = tshark(save(pcap(MIXED)), "-2", "-Y", 'uet.pds.type == "RUD_REQUEST" || uet.malformed',
                  *columns).splitlines()
    assert rows[0] == f"{WORKED_WORDS}\t"
    assert "ecn=CE class=TRIMMED_LASTHOP\t" in rows[1] and rows[1].endswith("Trimmed")
    assert rows[2] == f"{WORKED_WORDS} crc=bad\tBad CRC"
    assert rows[3] == "type=0 malformed=unknown_pds_type\tMalformed: unknown_pds_type"


@needs_tshark
def test_pcapng(save, tmp_path):
    run("editcap", "-F", "pcapng", save(pcap([GOOD])), tmp_path / "converted")
    packet = read_with_weft(tmp_path / "converted")[1]
    assert_fields(packet, WORKED_FIELDS | {"time": "1700000000.000000123"}, "")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_pipe_is_live_and_a_signal_ends_the_document(stop):
    with subprocess.Popen(
        [WEFT, "decode", "--json", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
    ) as decode:
        decode.stdin.write(pcap([GOOD]) + record(GOOD)[:30])
        text = b""
        while b'"crc"' not in text:
            text += (more := decode.stdout.read(4096))
            assert more
        decode.send_signal(stop)
        assert json.loads(text + decode.stdout.read())["summary"]["uet"] == 1
        assert decode.wait() == 0


@pytest.mark.parametrize("content, packets, words", [
    (pcap([GOOD, GOOD])[:-1], 1, "truncated"),
    (pcap([])[:10], 0, "not a pcap or pcapng file"),
    (b"", 0, "not a pcap or pcapng file"),
    (pcap([GOOD], kind=105), 0, "its link type is 802.11"),
], ids=["cut_record", "cut_header", "empty", "wireless"])
def test_a_bad_file_still_gives_one_document(save, content, packets, words):
    result = weft("decode", "--json", save(content), status=2)
    document = json.loads(result.stdout)
    assert len(document["packets"]) == packets
    assert words in document["summary"]["error"] and words in result.stderr


def test_files_that_cannot_be_read_or_written(save, tmp_path):
    assert "No such file" in weft("decode", tmp_path / "missing", status=2).stderr
    full = run("sh", "-c", '"$0" decode "$1" >/dev/full', WEFT, save(pcap([GOOD])), status=1)
    assert "No space left" in full.stderr
