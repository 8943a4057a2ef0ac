"""Ranks that disagree, die or fall silent, and daemons that die."""

import os
import signal
import time

import pytest

from harness import (
    DEADLINE, FLOAT16, FLOAT32, LINKS, MAX, MISMATCH, RANK_LOST,
    answers, ask, pid_of, processes_of, run_ranks, tell, wait_for,
)

both_links = pytest.mark.parametrize("link", ["shm", "udp"])


@both_links
def test_all_ranks_learn_who_disagrees_and_on_what(start_fabric, link):
    fabric = start_fabric("--link", link, "--loss", "5%")
    usual = "but rank 0 called all-reduce (sum of 100000 float32)"
    for odd, field, called in [
        ("0", "count", "sum of 0 float32"),
        ("100001", "count", "sum of 100001 float32"),
        (f"100000 {FLOAT16}", "type", "sum of 100000 float16"),
        (f"100000 {FLOAT32} {MAX}", "operator", "max of 100000 float32"),
    ]:
        ranks = fabric.group(3)
        tell(ranks[:2], "allreduce 100000")
        ranks[2].tell("allreduce " + odd)
        error = f"error {MISMATCH} ranks disagree on the {field}: rank 2 called all-reduce"
        assert answers(ranks) == {f"{error} ({called}), {usual}"}
        assert ask(ranks, "barrier") == {f"{error} ({called}), {usual}"}
        fabric.expect_all_returned()


@both_links
@pytest.mark.parametrize("forked", [False, True])
def test_a_killed_rank_fails_its_group_by_name_and_no_other(start_fabric, scratch, link, forked):
    fabric = start_fabric("--link", link)
    bystanders = fabric.spinning_group(2, "bystanders")
    ranks = fabric.group(3)
    if forked:  # Its child still holds every descriptor.
        assert ask(ranks[1:2], "fork") == {"ok"}
    assert ask(ranks, "spin 300000") == {"spinning"}
    killed_at = time.monotonic()
    ranks[1].process.kill()
    assert answers([ranks[0], ranks[2]]) == {f"error {RANK_LOST} rank 1 died"}
    assert time.monotonic() - killed_at < 2
    fabric.stop_file.touch()
    assert answers(bystanders) == {"ok"}
    fabric.expect_all_returned()
    assert not forked or "test-rank" in processes_of(scratch).values(), "not thanks to its end"


@pytest.mark.parametrize("link", LINKS)
def test_weft_run_reports_a_crashed_rank(link):
    stderr = run_ranks(3, ["--link", link], "on 1 abort", "allreduce 9", status=1).stderr
    assert stderr.count("rank 1 died") == 2
    assert stderr.endswith("weft: rank 1 was killed by SIGABRT\n")


@pytest.mark.parametrize("how", ["exit", "destroy"])
def test_a_rank_that_leaves_is_named(start_fabric, how):
    fabric = start_fabric()
    ranks = fabric.group(2)
    ranks[0].tell(how)
    (answer,) = ask(ranks[1:], "barrier")
    assert answer.startswith(f"error {RANK_LOST} rank 0 left the group")
    fabric.expect_all_returned()


def test_ranks_stopped_for_twenty_seconds_are_no_error(start_fabric):
    fabrics = [start_fabric("--link", link) for link in ["shm", "udp"]]
    between = [fabric.group(3, "between") for fabric in fabrics]
    inside = [fabric.spinning_group(3, "inside") for fabric in fabrics]
    for ranks in between + inside:
        ranks[1].process.send_signal(signal.SIGSTOP)
    for ranks in between:
        tell(ranks, "allreduce 500000")
    time.sleep(20)
    fabrics[0].stop_file.touch()
    for ranks in between + inside:
        assert ranks[0].answers.empty()
        ranks[1].process.send_signal(signal.SIGCONT)
        assert answers(ranks) == {"ok"}
    for fabric in fabrics:
        fabric.expect_all_returned()


@both_links
@pytest.mark.parametrize("inside_a_call", [False, True])
def test_a_rank_stopped_past_the_deadline_is_named(start_fabric, link, inside_a_call):
    fabric = start_fabric("--link", link)
    ranks = (fabric.spinning_group if inside_a_call else fabric.group)(3, WEFT_DEADLINE="2s")
    ranks[2].process.send_signal(signal.SIGSTOP)
    if not inside_a_call:
        tell(ranks, "barrier")
    (answer,) = answers(ranks[:2])
    assert answer.startswith(f"error {DEADLINE} the deadline of 2s passed")
    assert answer.endswith("waited for rank 2")
    wait_for(lambda: fabric.holdings()[:3] == fabric.at_start[:3])
    ranks[2].process.send_signal(signal.SIGCONT)
    assert ranks[2].answer() == answer
    fabric.expect_all_returned()


def test_a_group_runs_on_without_the_controller_and_still_has_a_deadline(start_fabric, scratch):
    ranks = start_fabric().group(2, WEFT_DEADLINE="2s")
    os.kill(pid_of(scratch, "weft-controller"), signal.SIGKILL)
    assert ask(ranks, "matrix") == {"ok"}
    ranks[0].process.kill()
    (answer,) = ask(ranks[1:], "barrier")
    assert answer.endswith("waited for rank 0")


def test_a_rank_whose_agent_dies_does_not_wait_for_the_deadline(start_fabric, scratch):
    ranks = start_fabric().spinning_group(2)
    agent = min(pid for pid, name in processes_of(scratch).items() if name == "weft-agent")
    os.kill(agent, signal.SIGKILL)
    assert all("died" in answer for answer in answers(ranks))
