"""Builds frames and capture files byte by byte. It shares no code with what it tests."""

import struct
from dataclasses import dataclass

ETHERNET, RAW_IP, COOKED, COOKED2 = 1, 101, 113, 276
V4 = bytes.fromhex("c0a82a01 c0a82a02")
V6 = bytes.fromhex("20010db8000000000000000000000001 20010db8000000000000000000000002")
ENTROPY = 0xC001


def crc32c(data):
    remainder = 0xFFFFFFFF
    for byte in data:
        remainder ^= byte
        for _ in range(8):
            remainder = remainder >> 1 ^ 0x82F63B78 * (remainder & 1)
    return (remainder ^ 0xFFFFFFFF).to_bytes(4, "big")


def ip(uet, *, version=4, protocol=17, port=4793, entropy=ENTROPY, dscp=0, ecn=0, options=b"",
       checksum=0, crc=True, keep=None, fragment=0x4000):
    """An IP packet round `uet`. Only `keep` bytes of its payload are left, as by trimming."""
    uet = bytes.fromhex(uet) if isinstance(uet, str) else uet
    addresses = (V4 if version == 4 else V6) + options
    if protocol == 17:
        udp = struct.pack("!HHH", entropy, port, 8 + len(uet) + 4 * crc)
        covered, sent = udp + bytes(2), udp + struct.pack("!H", checksum)
    else:
        covered = sent = struct.pack("!HH", entropy, 0)
    payload = (sent + uet + (crc32c(addresses + covered + uet) if crc else b""))[:keep]
    traffic_class, length = dscp << 2 | ecn, len(options + payload)
    if version == 4:
        start = struct.pack("!BBHHHBBH", 0x45 + len(options) // 4, traffic_class, 20 + length, 0,
                            fragment, 64, protocol, 0)
    else:  # Any options are a hop-by-hop header.
        start = struct.pack("!IHBB", 6 << 28 | traffic_class << 20, length,
                            0 if options else protocol, 64)
    return start + addresses + payload


def link(packet, kind=ETHERNET, tags=""):
    ether_type = bytes.fromhex(tags + ("0800" if packet[0] >> 4 == 4 else "86dd"))
    return {
        ETHERNET: bytes.fromhex("020000000002 020000000001") + ether_type,
        COOKED: bytes.fromhex("0000 0001 0006 0200000000010000") + ether_type,
        COOKED2: ether_type + bytes.fromhex("0000 00000001 0001 00 06 0200000000010000"),
        RAW_IP: b"",
    }[kind] + packet


def frame(uet, **options):
    return link(ip(uet, **options))


@dataclass
class Snapped:
    frame: bytes
    kept: int


def record(item):
    whole, kept = (item.frame, item.kept) if isinstance(item, Snapped) else (item, len(item))
    return struct.pack("<IIII", 1_700_000_000, 123, kept, len(whole)) + whole[:kept]


def pcap(frames, kind=ETHERNET):
    """A pcap file with times in nanoseconds."""
    header = struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, kind)
    return header + b"".join(map(record, frames))
