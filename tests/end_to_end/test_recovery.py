"""Switches that are killed in the middle of a collective, and what trees save an uplink."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (
    FABRIC, FLOAT16, FLOAT32, PIPES, SUM, TEST_RANK, WEFT,
    answers, ask, pid_of, processes_of, tell, wait_for, weft,
)

KILLS = 20
ELEMENTS = (64 << 20) // 4
FLOAT8_E4M3, INT8 = 0x12, 0


@pytest.fixture
def clos(tmp_path):
    def write(hosts_per_leaf):
        path = tmp_path / "clos.yaml"
        path.write_text(
            f"fabric: {{shape: clos, leaves: 2, spines: 2, hosts_per_leaf: {hosts_per_leaf}}}\n"
        )
        return path

    return write


def switch_pid(scratch, node=None):
    """Of that spine's process, or of the main one."""
    for pid, name in processes_of(scratch).items():
        flags = Path(f"/proc/{pid}/cmdline").read_text() if name == "weft-switch" else ""
        if (f"--node={node}\0" if node else "--apart=") in flags:
            return pid


def where(ranks):
    return {" ".join(answer.split()[:2]) for answer in ask(ranks, "where")}


def restart():
    weft("lab", "restart", "pods")


def strike(ranks, pid, elements=ELEMENTS):
    tell(ranks, f"survive {elements} {pid} {random.randrange(1, 80)}")
    assert ranks[0].answer() == "killed"
    return time.monotonic()


def expect_right_bits_soon(ranks, way_since, record_property):
    assert answers(ranks) == {"ok"}
    seconds = time.monotonic() - way_since
    record_property("seconds", seconds)
    assert seconds < 2


def test_another_spine_takes_over(start_lab, scratch, clos, record_property):
    fabric = start_lab("-t", clos(2), "--spine-processes")
    ranks = fabric.group(4)
    for kill in range(KILLS):
        wait_for(lambda: where(ranks) == {"switch 2"})
        killed_at = strike(ranks, switch_pid(scratch, f"spine{kill % 2}"))
        expect_right_bits_soon(ranks, killed_at, record_property)
        assert ask(ranks, "where") == {
            f"switch 1 it has room in the switch spine{1 - kill % 2}, above 2 leaves; "
            f"it moved when the switch spine{kill % 2} died"
        }
        restart()
    fabric.expect_all_returned()


def test_the_hosts_finish_for_a_reducer_on_udp(start_lab, scratch, record_property):
    fabric = start_lab("--link", "udp")
    ranks = fabric.group(4)
    for _ in range(KILLS):
        wait_for(lambda: where(ranks) == {"switch 1"})
        expect_right_bits_soon(ranks, strike(ranks, switch_pid(scratch)), record_property)
        (answer,) = ask(ranks, "where")
        assert answer.startswith("host 4 the switch at 127.") and answer.endswith(" died")
        restart()
    fabric.expect_all_returned()


def test_the_only_switch_is_started_again(start_lab, scratch, record_property):
    fabric = start_lab()
    ranks = fabric.group(4)
    memory = []
    for _ in range(KILLS):
        strike(ranks, switch_pid(scratch))
        wait_for(lambda: fabric.status()["groups"][0]["algorithm"] == "none")
        assert ranks[0].answers.empty()
        started_at = time.monotonic()
        restart()
        expect_right_bits_soon(ranks, started_at, record_property)
        memory.append(max(map(int, ask(ranks, "memory"))))
    assert max(memory) < (64 + 24) * 1024 and memory[-1] < memory[1] + 1024
    fabric.expect_all_returned()


@pytest.mark.parametrize(
    "flags", [["--link", "veth"], ["--link", "udp", "--encrypt", "--loss", "1%"]]
)
def test_a_whole_clos_comes_back(start_lab, scratch, clos, flags):
    fabric = start_lab("-t", clos(2), "--spine-processes", *flags)
    script = f"survive {ELEMENTS // 16} {switch_pid(scratch)} 30"
    job = subprocess.Popen(
        [WEFT, "run", "--ranks", "4", "--", TEST_RANK, script, "allreduce 9999"],
        env=fabric.environment, **PIPES,
    )
    wait_for(lambda: not fabric.status()["switches"])
    restart()
    assert job.communicate(timeout=60)[0] == "killed\n" and job.returncode == 0


@pytest.mark.parametrize("link", ["shm", "udp"])
def test_a_throw_away_lab_starts_its_switch_again(start_fabric, scratch, link):
    fabric = start_fabric("--link", link)
    ranks = fabric.group(2)
    strike(ranks, pid_of(scratch, "weft-switch"), ELEMENTS // 4)
    assert answers(ranks) == {"ok"}
    wait_for(lambda: where(ranks) == {"switch 1"})
    fabric.expect_all_returned()


def test_with_no_path_left_calls_name_the_switch_at_the_deadline(start_lab, scratch, clos):
    fabric = start_lab("-t", clos(2), "--spine-processes")
    ranks = fabric.group(4, WEFT_DEADLINE="2s")
    os.kill(switch_pid(scratch, "spine0"), signal.SIGKILL)
    killed_at = strike(ranks, switch_pid(scratch, "spine1"))
    assert "moving: its calls wait" in weft("why", env=fabric.environment).stdout
    assert fabric.status()["dead_switches"] == ["spine0", "spine1"]
    error = f"error {FABRIC} the deadline of 2s passed after the switch"
    assert answers(ranks) == {f"{error} spine1 died"}
    assert time.monotonic() - killed_at > 1.9

    restart()
    ranks = fabric.group(2, "second", WEFT_DEADLINE="1s")
    strike(ranks, switch_pid(scratch))
    (answer,) = answers(ranks)
    assert answer.startswith(error.replace("2s", "1s") + " at 127.") and answer.endswith(" died")


def test_a_reducer_that_falls_silent_is_left_and_taken_back(start_lab, scratch):
    fabric = start_lab("--link", "udp")
    ranks = fabric.group(3)
    os.kill(switch_pid(scratch), signal.SIGSTOP)
    try:
        assert ask(ranks, "allreduce 100000") == {"ok"}
        assert ask(ranks, "where").pop().endswith("stopped answering")
    finally:
        os.kill(switch_pid(scratch), signal.SIGCONT)
    wait_for(lambda: where(ranks) == {"switch 1"})
    assert ask(ranks, "allreduce 100000") == {"ok"}
    fabric.expect_all_returned()


def test_why_names_the_rank_that_a_tree_waits_for(start_lab, clos):
    fabric = start_lab("-t", clos(3), "--spine-processes")
    ranks = fabric.group(6)
    tell(ranks[:4] + ranks[5:], "allreduce 100000")
    wait_for(lambda: fabric.json("why")["groups"][0]["missing_ranks"] == [4])
    ranks[4].tell("allreduce 100000")
    assert answers(ranks) == {"ok"}


def test_an_uplink_carries_one_partial(start_lab, clos, record_property):
    fabric = start_lab("-t", clos(4))
    ranks = fabric.group(8)

    def sent_up():
        hops = json.loads(weft("status", "--json", env=fabric.environment).stdout)
        hops = hops["switches"][0]["usage"]["hops"]
        return [
            sum(int(hop["bytes"]) for hop in hops if hop["from"].startswith(a) and b in hop["to"])
            for a, b in [("leaf", "spine"), ("host", "leaf")]
        ]

    # Passive forwarding would send up all that the hosts send. Narrow floats go up as float32.
    for type, widening in [(FLOAT32, 1), (INT8, 1), (FLOAT16, 2), (FLOAT8_E4M3, 4)]:
        before = sent_up()
        assert ask(ranks, f"allreduce 200000 {type} {SUM}") == {"ok"}
        trunks, hosts = (now - then for now, then in zip(sent_up(), before))
        record_property(f"share_{type}", trunks / hosts)
        assert trunks / hosts == pytest.approx(widening / 4, rel=0.08)
