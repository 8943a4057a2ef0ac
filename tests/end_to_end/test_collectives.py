"""The public interface of the collectives. The scenarios are in test_collectives.cc."""

import json
import os

import pytest

from harness import BUILD, SOURCE, weft

PROGRAM = BUILD / "tests" / "test-collectives"
CLOS = ["-t", SOURCE / "tools" / "labs" / "clos.yaml"]
RESULTS = ["counts", "roots", "reductions", "barriers"]
ASYNCHRONOUS = ["many", "chained", "sleeping", "polling"]
FAILURES = ["mismatches", "deadline", "abort"]


@pytest.fixture
def play(tmp_path):
    """Runs scenarios on one lab, and returns what rank 0 says of its group."""

    def run(flags, *scenarios, fabric=None):
        environment = fabric.environment if fabric else os.environ
        text = weft(
            "run", "--deadline", "30s", *flags, "--", PROGRAM, *scenarios, "describe",
            env={**environment, "SIGNAL_FILE": str(tmp_path / "signal")},
        ).stdout
        return dict(line.split(": ", 1) for line in text.splitlines())

    return run


@pytest.mark.parametrize("link", ["shm", "udp"])
def test_a_star(play, link):
    group = play(["--ranks", 3, "--link", link], *RESULTS, *ASYNCHRONOUS, "splits")
    assert (group["algorithm"], group["branches"]) == ("switch", "0 0 0")


@pytest.mark.parametrize("link", ["shm", "udp"])
def test_a_clos(play, link):
    more = [*ASYNCHRONOUS, "splits"] if link == "shm" else []
    group = play([*CLOS, "--link", link], *RESULTS, *more)
    assert (group["algorithm"], group["branches"]) == ("switch", "0 0 0 0 1 1 1 1")


def test_one_rank(play):
    play(["--ranks", 1], *RESULTS, "many", "chained", "capabilities")


def test_encryption_and_loss(play):
    flags = [*CLOS, "--ranks", 6, "--encrypt", "--loss", "1%"]
    assert int(play(flags, *RESULTS, "many", "chained")["retransmissions"]) > 0


def test_small_packets(play):
    play([*CLOS, "--ranks", 5, "--mtu", 1500], *RESULTS)


def test_hosts_give_the_bits_of_switches_on_uneven_leaves(play, start_fabric, tmp_path):
    leaf_of_host = ["b", "a", "b", "c", "b", "a"]
    nodes = {f"host{host}": {"kind": "host"} for host in range(6)}
    nodes |= {name: {"kind": "switch"} for name in ["a", "b", "c", "x", "y"]}
    links = [[f"host{host}", leaf] for host, leaf in enumerate(leaf_of_host)]
    links += [[leaf, spine] for leaf in "abc" for spine in "xy"]
    lab = tmp_path / "uneven.yaml"
    lab.write_text(json.dumps({"nodes": nodes, "links": [{"endpoints": ends} for ends in links]}))

    fabric = start_fabric("-t", lab)
    switch, host = (
        play(["--ranks", 6, "--algo", algo], *RESULTS, *more, fabric=fabric)
        for algo, more in [("switch", []), ("host", [*ASYNCHRONOUS, "splits"])]
    )
    assert (switch["algorithm"], host["algorithm"]) == ("switch", "host")
    assert switch["reason"] != host["reason"]
    assert switch["branches"] == host["branches"] == "0 1 0 2 0 1"
    assert switch["digest"] == host["digest"]


@pytest.mark.parametrize(
    "flags", [["--ranks", 3], CLOS, ["--ranks", 3, "--algo", "host"]], ids=["star", "clos", "host"]
)
def test_errors_name_their_cause_and_spare_other_groups(play, flags):
    play(flags, "invalid", "threads", *FAILURES)


def test_an_all_to_all_of_many_more_ranks_than_it_sends_to_at_once():
    flags = "--ranks 96 -b 64K -e 64K -n 1 -w 0 --json".split()
    assert json.loads(weft("bench", "alltoall", *flags).stdout)["results"][0]["wrong"] == 0
