"""Real processes give the oracle's bits."""

import os

import pytest

from harness import FLOAT32, LINKS, SUM, ask, run_ranks


@pytest.mark.parametrize("ranks", [1, 2, 3, 8, 33])
@pytest.mark.parametrize("link", LINKS)
def test_counts_types_operators_and_placements(link, ranks):
    run_ranks(ranks, ["--link", link], "matrix")


@pytest.mark.parametrize("link", LINKS)
def test_small_mtu(link):
    run_ranks(3, ["--link", link, "--mtu", 1500], "matrix")


@pytest.mark.parametrize("loss", ["1%", "10%"])
@pytest.mark.parametrize("link", LINKS)
def test_loss_changes_no_bit(link, loss):
    commands = ["matrix", f"allreduce 2000003 {FLOAT32} {SUM} 1 1", "repeat 300"]
    run_ranks(3, ["--link", link, "--loss", loss], *commands, "retransmissions")


@pytest.mark.parametrize("link", LINKS)
def test_sequence_numbers_and_psns_wrap(link):
    flags = ["--link", link, "--start-psn", 2**32 - 4400, "--loss", "1%"]
    run_ranks(3, flags, "repeat 4300", "allreduce 1000000")


def test_the_largest_group():
    run_ranks(256, [], "allreduce 4099", "barrier")


@pytest.mark.skipif(
    os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") < 12 << 30, reason="needs 12 GiB"
)
@pytest.mark.parametrize("link", LINKS)
def test_over_four_gibibytes(link):
    run_ranks(2, ["--link", link], f"survive {2**30 + 12347}")


@pytest.mark.parametrize("link", ["shm", "udp"])
def test_memory_grows_neither_with_the_vector_nor_with_time(start_fabric, link):
    ranks = start_fabric("--link", link).group(2)
    for command in ["allreduce 20000000", "repeat 20000"]:
        assert ask(ranks, command) == {"ok"}
        assert max(map(int, ask(ranks, "memory"))) < 24 * 1024


def test_a_call_gives_the_thread_its_cores_back(start_fabric):
    cpu = str(min(os.sched_getaffinity(0)))
    ranks = start_fabric().group(1, WEFT_CALL_CPUS=cpu)
    before = ask(ranks, "cpus")
    assert ask(ranks, "allreduce 1000000") == {"ok"}
    assert ask(ranks, "cpus") == before
