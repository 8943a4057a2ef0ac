"""`weft run`, and what a lab leaves behind. The `scratch` fixture checks that it is nothing."""

import os
import signal
import subprocess
import time

import pytest

from harness import (
    BUILD, LINKS, PIPES, TEST_RANK, WEFT, pid_of, processes_of, run, run_ranks, wait_for, weft,
)


def start_busy_lab(link, *prefix):
    # Each rank also leaves a process in a session of its own.
    script = f'setsid sleep 600 & exec "{TEST_RANK}" "spin 100000"'
    lab = subprocess.Popen(
        [*prefix, WEFT, "run", "--ranks", "2", "--link", link, "--", "sh", "-c", script],
        env={**os.environ, "STOP_FILE": "/nonexistent"},
        start_new_session=True,
        **PIPES,
    )
    assert [lab.stdout.readline() for _ in range(2)] == ["spinning\n"] * 2
    return lab


@pytest.mark.parametrize(
    "kill, number",
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL),
     (os.killpg, signal.SIGKILL)],
)
@pytest.mark.parametrize("link", LINKS)
def test_a_signal_leaves_nothing_behind(scratch, link, kill, number):
    lab = start_busy_lab(link)
    assert len(os.listdir(scratch)) == 1
    kill(lab.pid, number)
    lab.communicate(timeout=20)
    assert lab.returncode == -number
    if number == signal.SIGKILL:
        wait_for(lambda: not processes_of(scratch))


def test_killing_the_keeper_leaves_nothing_behind(scratch):
    lab = start_busy_lab("shm")
    os.kill(pid_of(scratch, "lab-keeper"), signal.SIGKILL)
    lab.communicate(timeout=20)
    assert lab.returncode != 0


@pytest.mark.parametrize("link", LINKS)
def test_two_labs_run_at_once(link):
    lab = start_busy_lab(link)
    run_ranks(3, ["--link", link], "allreduce 300000")
    assert lab.poll() is None
    lab.terminate()
    lab.communicate(timeout=20)


def test_a_lab_under_nohup_survives_a_hangup(scratch):
    lab = start_busy_lab("shm", "nohup")
    before = processes_of(scratch)
    os.killpg(lab.pid, signal.SIGHUP)
    time.sleep(1)
    assert processes_of(scratch) == before
    lab.terminate()
    lab.communicate(timeout=20)


def test_processes_that_weft_did_not_start_are_left_alone():
    output = run("bash", "-c", f'exec "{WEFT}" run --ranks 2 -- echo hi > >(sleep 1; sort)').stdout
    assert output == "hi\nhi\n"


@pytest.mark.parametrize("link", ["shm", "udp"])
def test_a_job_ends_when_both_daemons_die(scratch, link):
    lab = start_busy_lab(link)
    for name in ["weft-controller", "weft-switch"]:
        os.kill(pid_of(scratch, name), signal.SIGKILL)
    lab.communicate(timeout=20)
    assert lab.returncode == 1


def test_arguments_stay_text_and_only_rank_zero_reads_input():
    script = 'echo "$WEFT_RANK/$WEFT_SIZE $1 $2 $(cat)"'
    argv = ["sh", "-c", script, "sh", "$(id) *", "--ranks"]
    lines = weft("run", "--ranks", 2, "--", *argv, input="typed").stdout.splitlines()
    assert sorted(lines) == ["0/2 $(id) * --ranks typed", "1/2 $(id) * --ranks "]


def test_nobody_waits_for_a_rank_that_ends_before_joining():
    script = f'test "$WEFT_RANK" = 1 || exec "{TEST_RANK}" barrier'
    stderr = weft("run", "--ranks", 3, "--", "sh", "-c", script, status=1).stderr
    assert stderr.count("rank 1 exited with status 0 before the group formed") == 2


def test_ranks_can_run_one_program_after_another():
    script = f'"{TEST_RANK}" "allreduce 5" && "{TEST_RANK}" "allreduce 7"'
    weft("run", "--ranks", 3, "--", "sh", "-c", script)


def test_busy_polling():
    run_ranks(1, ["--busy-poll"], "allreduce 100000")


def test_jobs_join_the_fabric_that_the_environment_names(start_fabric):
    fabric = start_fabric()
    run_ranks(2, [], "allreduce 5", env=fabric.environment)
    assert fabric.status()["switches"][0]["usage"]["chunks_reduced"] == "2"
    refused = run_ranks(2, ["--link", "udp"], "barrier", env=fabric.environment, status=2)
    assert "WEFT_CONTROLLER" in refused.stderr


def test_status_shows_groups_and_keeps_their_names_as_text(start_fabric):
    fabric = start_fabric()
    fabric.group(2, "a\x1b[2J")
    text = weft("status", env=fabric.environment).stdout
    assert 'group "a\\033[2J": running, 2 of 2 ranks' in text


@pytest.mark.skipif(not (BUILD / "weft-bench-mpi").exists(), reason="no Open MPI")
def test_a_launcher_can_make_the_ranks():
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", 3]
    mpirun += ["--mca", "oob_tcp_if_include", "lo"]
    weft("run", "--ranks", 3, "--once", "--", *mpirun, TEST_RANK, "allreduce 1000")


def test_a_program_started_by_hand_is_told_how_to_run():
    assert "weft run --ranks N" in run(TEST_RANK, "barrier", status=1).stderr
    lost = {**os.environ, "WEFT_CONTROLLER": "unix:/none", "WEFT_RANK": "0", "WEFT_SIZE": "1"}
    assert "no controller answers" in run(TEST_RANK, "barrier", env=lost, status=1).stderr
    wait_for(lambda: not processes_of(os.environ["TMPDIR"]))
