"""Messages between real processes, through the real switch."""

import json
import os
import signal
import subprocess
import time

import pytest

from harness import (BUILD, DEADLINE, FABRIC, LINKS, PIPES, RANK_LOST, SOURCE, TEST_RANK, WEFT,
                     ask, pid_of, run, wait_for, weft)

ENDPOINT = BUILD / "tests" / "test-endpoint"

ROUGH_CLOS = """
fabric: {shape: clos, leaves: 2, spines: 2, hosts_per_leaf: 2}
links: {rate: 2G, delay: 5us, jitter: 20us, loss: 1%, corruption: 0.5%, duplication: 1%}
overrides: [{endpoints: [host0, leaf0], rate: 500M}]
"""


def story(ranks, flags, *words, **options):
    return weft("run", "--ranks", ranks, *flags, "--", ENDPOINT, *words, **options)


def exchange(ranks, flags, steps):
    """Returns the resends, and the datagrams that arrived, of all ranks."""
    lines = story(ranks, flags, "exchange", 1, steps).stdout.splitlines()
    assert len(lines) == ranks
    return [sum(column) for column in zip(*(map(int, line.split()) for line in lines))]


@pytest.mark.parametrize("link", LINKS)
def test_each_mode_keeps_its_promise_with_and_without_loss(link):
    _, all_datagrams = exchange(3, ["--link", link], 300)
    resends, datagrams = exchange(3, ["--link", link, "--loss", "5%"], 300)
    assert resends > 100
    assert 0 < datagrams < all_datagrams


@pytest.mark.parametrize("congestion", ["nscc", "rccc", "both"])
@pytest.mark.parametrize("link", LINKS)
def test_and_on_a_clos_with_every_fault(link, congestion, tmp_path):
    (tmp_path / "lab.yaml").write_text(ROUGH_CLOS)
    flags = ["--link", link, "-t", tmp_path / "lab.yaml", "--congestion", congestion]
    assert exchange(4, flags, 100)[0] > 0
    weft("run", *flags, "--", TEST_RANK, "allreduce 300001")


def test_and_with_small_packets_and_ranks_that_share_a_host():
    exchange(18, ["--link", "veth", "--mtu", 1500], 6)


@pytest.mark.parametrize("name", ["refusals", "passive", "threads", "alone"])
@pytest.mark.parametrize("link", LINKS)
def test_the_interface_does_what_its_header_says(link, name):
    story(2, ["--link", link], name)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("fate, cause", [("killed", "rank 1 died"), ("left", "rank 1 left")])
def test_a_peer_that_goes_fails_what_waits_for_it(link, fate, cause):
    result = story(2, ["--link", link], "fate", fate, status=int(fate == "killed"))
    _, *errors = result.stdout.splitlines()
    assert len(errors) == 2 and all(line.startswith(f"{RANK_LOST} {cause}") for line in errors)


def test_a_silent_peer_fails_at_the_deadline():
    result = story(2, ["--deadline", "500ms"], "fate", "stopped")
    assert f"{DEADLINE} the deadline of 500ms passed with no progress from rank 1" in result.stdout


@pytest.mark.parametrize("link", ["shm", "udp"])
def test_a_dead_switch_fails_what_waits(link, scratch):
    command = [WEFT, "run", "--ranks", "2", "--link", link, "--", ENDPOINT, "fate", "switch"]
    with subprocess.Popen(command, **PIPES) as job:
        assert job.stdout.readline() == "posted\n"
        os.kill(pid_of(scratch, "weft-switch"), signal.SIGKILL)
        errors = job.stdout.readlines()
    assert len(errors) == 2 and all(line.startswith(f"{FABRIC} the switch at") for line in errors)


def test_a_flood_of_datagrams_and_a_collective_share_a_port(start_fabric):
    fabric = start_fabric("--ranks", "3", "--rate", "100M")
    flood = [WEFT, *"bench transport --mode uud --pattern incast --ranks 3 --test bw -D 2".split()]
    with subprocess.Popen([*flood, "--json"], env=fabric.environment, **PIPES) as bench:
        wait_for(lambda: "queue_full" in fabric.status()["switches"][0]["usage"]["drops"])
        assert ask(fabric.group(3), "allreduce 300001") == {"ok"}
        (row,) = json.load(bench.stdout)["results"]
    assert row["wrong"] == 0 and all(flow["goodput_gbps"] > 0 for flow in row["flows"])


def test_an_unknown_host_is_named():
    environment = {**os.environ, "WEFT_HOST": "hots0"}
    assert '"hots0"' in story(1, [], "alone", status=1, env=environment).stderr


def test_the_example_runs():
    weft("run", "--ranks", 2, "--", BUILD / "example-transport")


@pytest.mark.parametrize("link", ["shm", "udp"])
def test_a_capture_holds_what_the_port_counted(link, start_fabric, tmp_path):
    fabric = start_fabric("--link", link, "-t", SOURCE / "tools/labs/clos.yaml", "--rate", "100M")
    file = tmp_path / "port.pcapng"
    options = {"env": fabric.environment}
    with subprocess.Popen([WEFT, "capture", "host0", "-w", file], stderr=subprocess.PIPE,
                          text=True, **options) as capture:
        assert "capturing" in capture.stderr.readline()
        weft("run", "--ranks", 2, "--", ENDPOINT, "exchange", 1, 20, **options)
        time.sleep(0.2)
        capture.send_signal(signal.SIGINT)
        assert ", 0 missed" in capture.stderr.read()
    assert capture.returncode == 0 and file.stat().st_mode & 0o077 == 0

    hops = fabric.status()["switches"][0]["usage"]["hops"]
    counted = [int(hop["frames"]) for hop in hops if "host0:eth0" in (hop["from"], hop["to"])]
    script = f"lua_script:{SOURCE / 'tools/wireshark/uet.lua'}"
    outbound = run("tshark", "-r", file, "-X", script, "-Y",
                   "uet && !_ws.expert && frame.packet_flags_direction == 2").stdout
    assert len(outbound.splitlines()) == counted[0] > 20
    assert len(json.loads(weft("decode", "--json", file).stdout)["packets"]) == sum(counted)
    assert "leaf0:spine1" in weft("capture", "leaf0:x", "-w", file, status=2, **options).stderr


def test_a_capture_pipes_into_decode_and_ends_with_its_lab(start_fabric):
    fabric = start_fabric()
    pipeline = f"'{WEFT}' capture switch0:host1 -s 128 | '{WEFT}' decode -"
    with subprocess.Popen(pipeline, shell=True, env=fabric.environment, stderr=subprocess.PIPE,
                          **PIPES) as shell:
        assert "capturing" in shell.stderr.readline()
        fabric.group(2)
        assert "barrier" in shell.stdout.readline().lower()
        fabric.close()
        wait_for(lambda: shell.poll() is not None)
    fabric.close = lambda: None
