"""Tenants on one fabric: tokens, quotas, encryption and keys."""

import contextlib
import json
import signal
import socket
import struct
import subprocess
import time

import pytest

from frames import crc32c
from harness import (BUILD, LINKS, NO_ROOM, PIPES, RANK_LOST, REFUSED, TEST_RANK, WEFT, answers,
                     ask, run_ranks, tell, wait_for, weft)

ENDPOINT = BUILD / "tests" / "test-endpoint"
# What rank 0 of a spinning group contributes, from its element 1000 on.
KNOWN_TENSOR = struct.pack("<8i", *range(1000, 1008))


@contextlib.contextmanager
def capturing(fabric, port, file):
    with subprocess.Popen([WEFT, "capture", port, "-w", file], stderr=subprocess.PIPE, text=True,
                          env=fabric.environment) as capture:
        assert "capturing" in capture.stderr.readline()
        try:
            yield
        finally:
            capture.send_signal(signal.SIGINT)


def frames_in(file):
    rest = subprocess.check_output(["tshark", "-r", file, "-F", "pcap", "-w", "-"])[24:]
    while rest:
        end = 16 + struct.unpack_from("<I", rest, 8)[0]
        yield rest[16:end]
        rest = rest[end:]


@pytest.mark.parametrize("link", LINKS)
def test_a_throw_away_lab_encrypts_collectives_and_messages(link):
    flags = ["--link", link, "--encrypt", "--loss", "2%"]
    run_ranks(3, flags, "matrix")
    weft("run", "--ranks", 3, *flags, "--", ENDPOINT, "exchange", 1, 100)


def test_a_pods_life(start_lab):
    fabric = start_lab()
    first = fabric.pod("create blue --slots 40 --groups 3 --rotate-every 30m")
    second = fabric.pod("env blue")
    assert first["WEFT_POD"] == "blue" and first["WEFT_TOKEN"] != second["WEFT_TOKEN"]
    ranks = fabric.group(2, **second)
    pod = fabric.json("pod show blue")
    assert (pod["settings"]["slots"], pod["settings"]["rotate_seconds"]) == (40, 1800)
    assert [token["members"] for token in pod["tokens"]] == [0, 2]
    assert [pod["name"] for pod in fabric.json("pod list")["pods"]] == ["blue", "default"]
    shown = "".join(fabric.weft(words).stdout for words in ["pod show blue", "status"])
    assert "encrypted" in shown and "in the pod blue" in shown and "links: 4" in shown
    assert first["WEFT_TOKEN"] not in shown
    assert fabric.json("pod set blue --groups 9")["settings"] == {**pod["settings"], "groups": 9}

    fabric.weft("pod delete blue")
    assert ask(ranks, "barrier") == {
        f"error {REFUSED} this rank was removed from the pod blue: the pod was deleted"}
    fabric.pod("create blue")
    assert "not one of its tokens" in fabric.weft(f"run -- {TEST_RANK} barrier", first,
                                                  status=1).stderr


def test_bad_requests_name_their_cause(start_lab):
    fabric = start_lab()
    fabric.pod("create open --plaintext")
    for words, cause in [
        ("pod create open", "already a pod open"),
        ("pod create a/b", "a/b"),
        ("pod create a --slots 70000", "from 0 to 65536"),
        ("pod create a --rotate-every 5ms", "from 1s"),
        ("pod show nowhere", 'no pod "nowhere"'),
        ("pod revoke open 7", "has no token 7"),
        ("pod remove open 7", "has no member 7"),
        ("key rotate open", "is plaintext"),
    ]:
        result = fabric.weft(words, status=2)
        assert cause in result.stderr and result.stdout == ""


@pytest.mark.parametrize("link", LINKS)
def test_three_pods_run_at_once_under_the_same_names(start_lab, link):
    fabric = start_lab("--link", link, "--loss", "1%")
    pods = [fabric.pod(f"create {words}") for words in ["a", "b", "c --plaintext"]]
    script = f'"{TEST_RANK}" "allreduce 400001" "repeat 100" && "{ENDPOINT}" exchange 1 60'
    jobs = [subprocess.Popen([WEFT, "run", "--ranks", "2", "--", "sh", "-c", script], **PIPES,
                             env={**fabric.environment, **pod}) for pod in pods]
    assert [(job.communicate(timeout=120), job.returncode)[1] for job in jobs] == [0, 0, 0]
    crossed = {**pods[0], "WEFT_TOKEN": pods[1]["WEFT_TOKEN"]}
    refusal = fabric.weft(f"run -- {TEST_RANK} barrier", crossed, status=1).stderr
    assert refusal.count(f"error {REFUSED} ") == 4 and crossed["WEFT_TOKEN"] not in refusal


@pytest.mark.parametrize("flags", ["", "--plaintext"])
@pytest.mark.parametrize("link", ["shm", "udp"])
def test_not_even_an_open_region_and_its_key_reach_across_pods(start_lab, link, flags):
    fabric = start_lab("--link", link)
    home, other = (fabric.pod(f"create {name} {flags}") for name in "ab")
    with subprocess.Popen([WEFT, "run", "--ranks", "1", "--", ENDPOINT, "host"], **PIPES,
                          env={**fabric.environment, **home}) as host:
        visit = f"run --ranks 1 --deadline 300ms -- {ENDPOINT} visit {host.stdout.readline()}"
        assert fabric.weft(visit, other).stdout == "nothing\n"
        assert fabric.weft(visit, home).stdout == "41\n"
        assert host.communicate("\n")[0] == "42\n"


def test_a_pod_that_stalls_holds_only_its_quota(start_lab):
    fabric = start_lab()
    greedy, modest = fabric.pod("create greedy --slots 30"), fabric.pod("create modest")
    for name in ["one", "two"]:
        tell(fabric.group(2, name, **greedy)[:1], "allreduce 1000000")
    refusal = fabric.weft(f"run --algo switch -- {TEST_RANK} barrier", greedy, status=1).stderr
    assert f"error {NO_ROOM} " in refusal and "30 of its 30 slots" in refusal
    fallen_back = fabric.group(2, "three", **greedy)
    assert ask(fallen_back, "allreduce 100000") == {"ok"}
    assert ask(fallen_back, "where").pop().startswith("host 2 the pod greedy has no room")
    assert fabric.status()["switches"][0]["slots_reserved"] == 30
    assert ask(fabric.group(2, **modest), "allreduce 1000000") == {"ok"}


@pytest.mark.parametrize("flags, readable", [("", False), ("--plaintext", True)])
def test_a_capture_of_an_encrypted_pod_holds_no_plaintext(start_lab, tmp_path, flags, readable):
    fabric = start_lab("--rate", "100M")
    pod = fabric.pod(f"create a {flags}")
    with capturing(fabric, "host0", tmp_path / "port"):
        ranks = fabric.spinning_group(2, **pod)
        fabric.stop_file.touch()
        assert answers(ranks) == {"ok"}
    captured = (tmp_path / "port").read_bytes()
    assert len(captured) > 1_000_000 and (KNOWN_TENSOR in captured) == readable


def test_replays_and_flipped_bits_change_nothing_and_stop_nothing(start_lab, tmp_path):
    fabric = start_lab("--link", "udp")
    ours, theirs = fabric.pod("create a"), fabric.pod("create b")
    with capturing(fabric, "host0", tmp_path / "port"):
        ranks, strangers = fabric.group(2, **ours), fabric.group(1, **theirs)
        assert ask(ranks + strangers, "allreduce 20000") == {"ok"}
    recorded = list(frames_in(tmp_path / "port"))
    assert ask(ranks, "spin 30000") == {"spinning"}

    victim, switch = socket.inet_ntoa(recorded[0][26:30]), socket.inet_ntoa(recorded[0][30:34])
    with socket.socket(type=socket.SOCK_DGRAM) as forger:
        forger.bind((victim, 0))
        plain = bytes.fromhex("118c ffff 00100000 0001 0000") + bytes(44)
        udp = struct.pack("!HHHH", forger.getsockname()[1], 4793, 12 + len(plain), 0)
        forger.sendto(plain + crc32c(recorded[0][26:34] + udp + plain), (switch, 4793))
        for turn in range(2000):
            frame = bytearray(recorded[turn % len(recorded)])
            if turn >= len(recorded):
                frame[42 + turn * 7 % (len(frame) - 42)] ^= 1 << turn % 8
            # Whole, as a host relays a frame, it keeps the source port that the ICV covers.
            forger.sendto(bytes(6) + frame[6:], (switch, 4793))
            for destination in [victim, switch]:
                forger.sendto(frame[42:], (destination, 4793))
                forger.sendto(frame[58:], (destination, 4793))
            time.sleep(0.0002)
    fabric.stop_file.touch()
    assert answers(ranks) == {"ok"} and ask(ranks + strangers, "allreduce 20000") == {"ok"}
    assert {"duplicate", "bad_icv", "wrong_domain", "not_sealed"} <= set(fabric.drops())


@pytest.mark.parametrize("link", ["shm", "udp"])
def test_a_hundred_rotations_under_load(start_lab, link):
    fabric = start_lab("--link", link)
    pod = fabric.pod("create a")
    ranks = fabric.spinning_group(3, **pod)
    bench = [WEFT, *"bench transport --op send --test bw -D 3 --json".split()]
    with subprocess.Popen(bench, env={**fabric.environment, **pod}, **PIPES) as messages:
        for turn in range(1, 101):
            key = fabric.json("key rotate a")
            assert (key["generation"], key["slot"]) == (str(turn), turn % 2)
        assert json.load(messages.stdout)["results"][0]["wrong"] == 0
    fabric.stop_file.touch()
    assert answers(ranks) == {"ok"}


def test_a_rank_that_was_stopped_through_rotations_goes_on(start_lab):
    fabric = start_lab()
    ranks = fabric.spinning_group(2, **fabric.pod("create a"))
    ranks[1].process.send_signal(signal.SIGSTOP)
    for _ in range(3):
        fabric.weft("key rotate a")
    ranks[1].process.send_signal(signal.SIGCONT)
    fabric.stop_file.touch()
    assert answers(ranks) == {"ok"}


@pytest.mark.parametrize("flags", ["--rotate-every 1s", "--rotate-after 1000"])
def test_keys_rotate_by_themselves(start_lab, flags):
    fabric = start_lab()
    ranks = fabric.spinning_group(2, **fabric.pod(f"create a {flags}"))
    wait_for(lambda: fabric.generation("a") >= 2)
    fabric.stop_file.touch()
    assert answers(ranks) == {"ok"}


@pytest.mark.parametrize("verb", ["revoke", "remove"])
def test_removing_a_member_rotates_the_key_and_spares_the_others(start_lab, verb):
    fabric = start_lab()
    doomed = fabric.spinning_group(2, "doomed", **fabric.pod("create a"))
    spared = fabric.spinning_group(2, "spared", **fabric.pod("env a"))
    (member,) = [member["id"] for member in fabric.json("pod show a")["members"]
                 if (member["group"], member["rank"]) == ("doomed", 0)]
    fabric.weft(f"pod {verb} a {1 if verb == 'revoke' else member}")
    assert fabric.generation("a") == 1
    assert doomed[0].answer().startswith(f"error {REFUSED} this rank was removed")
    assert doomed[1].answer().startswith(f"error {REFUSED if verb == 'revoke' else RANK_LOST}")
    fabric.stop_file.touch()
    assert answers(spared) == {"ok"}


def test_the_control_benchmark_checks_its_listing():
    rows = json.loads(weft(*"bench control --pods 20 --members 130 --json".split()).stdout)
    assert [(row["pods"], row["members"]) for row in rows["results"]] == [
        (2, 13), (10, 65), (20, 130)]
