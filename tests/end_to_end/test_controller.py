"""The controller's state, its restarts, and who may call it."""

import os
import random
import resource
import signal
import socket
import sqlite3
import subprocess
import threading
import time

import pytest

from harness import (RANK_LOST, SOURCE, TEST_RANK, WEFT, answers, ask, pid_of, processes_of, run,
                     wait_for, weft)
from pods import PodFabric


def keep_changing(fabric, acknowledged, stop):
    """Notes each change that the controller has acknowledged."""
    def did(words):
        return subprocess.run([WEFT, *words.split()], env=fabric.environment,
                              capture_output=True).returncode == 0

    for turn in range(10**9):
        if stop.is_set():
            return
        if did(f"pod create p{turn} --slots {turn}"):
            if turn % 3 == 0:
                acknowledged["kept"].append(turn)
            elif turn % 3 == 1 and did(f"pod delete p{turn}"):
                acknowledged["deleted"].append(turn)
            elif turn % 3 == 2 and did(f"pod revoke p{turn} 1"):
                acknowledged["revoked"].append(turn)
        if turn % 4 == 0 and did("key rotate a"):
            acknowledged["rotations"].append(turn)


def test_a_hundred_kills_lose_no_job_and_no_acknowledged_change(daemons):
    controller, fabric = daemons.start_controller(), daemons.fabric
    daemons.start_switch()
    pod = fabric.pod("create a")
    ranks = fabric.spinning_group(2, **pod)
    held = fabric.holdings()[:2]
    acknowledged = {"kept": [], "deleted": [], "revoked": [], "rotations": []}
    stop = threading.Event()
    changer = threading.Thread(target=keep_changing, args=(fabric, acknowledged, stop))
    changer.start()
    try:
        for _ in range(100):
            time.sleep(random.uniform(0, 0.5) ** 2 * 2)
            controller.kill()
            controller.wait()
            controller = daemons.start_controller()
        wait_for(lambda: all(acknowledged.values()))
    finally:
        stop.set()
        changer.join()

    pods = {pod["name"]: pod for pod in fabric.json("pod list")["pods"]}
    assert all(pods[f"p{turn}"]["settings"]["slots"] == turn for turn in acknowledged["kept"])
    assert not any(f"p{turn}" in pods for turn in acknowledged["deleted"])
    assert all(fabric.json(f"pod show p{turn}")["tokens"] == [] for turn in acknowledged["revoked"])
    assert fabric.generation("a") >= len(acknowledged["rotations"])
    assert fabric.holdings()[:2] == held
    assert ask(fabric.group(2, "later", **pod), "allreduce 5000") == {"ok"}
    fabric.stop_file.touch()
    assert answers(ranks) == {"ok"}
    ranks[0].process.kill()
    assert ask(ranks[1:], "barrier") == {f"error {RANK_LOST} rank 0 died"}


def test_a_lab_starts_its_controller_again(start_lab, scratch):
    fabric = start_lab("--link", "udp")
    ranks = fabric.group(2, **fabric.pod("create a"))
    first = pid_of(scratch, "weft-controller")
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: first not in processes_of(scratch) and subprocess.run(
        [WEFT, "key", "rotate", "a"], env=fabric.environment, capture_output=True).returncode == 0)
    assert ask(ranks, "allreduce 5000") == {"ok"}


def test_a_switch_that_was_killed_can_be_started_again(daemons):
    daemons.start_controller()
    first = daemons.start_switch()
    pod = daemons.fabric.pod("create a")
    first.kill()
    first.wait()
    wait_for(lambda: daemons.fabric.status()["switches"] == [])
    daemons.start_switch()
    assert ask(daemons.fabric.group(2, **pod), "allreduce 5000") == {"ok"}


def test_the_state_is_its_owners_alone_and_holds_no_token(daemons):
    daemons.start_controller(preexec_fn=lambda: os.umask(0))
    token = daemons.fabric.pod("create a")["WEFT_TOKEN"]
    for path in [daemons.state, daemons.directory / "controller", *daemons.state.iterdir()]:
        assert path.stat().st_mode & 0o077 == 0
    stored = (daemons.state / "state.db").read_bytes()
    assert token[5:].encode() not in stored and bytes.fromhex(token[5:]) not in stored
    assert "another controller" in run(*daemons.controller_command(), status=1).stderr


def with_sql(sql):
    def change(file):
        database = sqlite3.connect(file)
        database.executescript(sql)
        database.close()
    return change


@pytest.mark.parametrize("damage, cause", [
    (lambda file: file.write_bytes(b""), "is damaged"),
    (lambda file: file.write_bytes(file.read_bytes()[:5000]), "is damaged"),
    (lambda file: file.write_bytes(os.urandom(12288)), "is damaged"),
    (lambda file: file.write_bytes(file.read_bytes().replace(b"\n\x04blue", b"\n\x04glue")),
     "checksum"),
    (lambda file: file.unlink(), "is missing"),
    (lambda file: file.chmod(0o644), "chmod 600"),
    (with_sql("DELETE FROM records WHERE key LIKE '%keys'"), "no keys for blue"),
    (with_sql("PRAGMA user_version = 2"), "has format 2"),
])
def test_a_damaged_state_is_named_and_left_alone(daemons, damage, cause):
    daemons.start_controller()
    daemons.fabric.pod("create blue")
    daemons.stop()
    damage(daemons.state / "state.db")
    before = {file: file.read_bytes() for file in daemons.state.glob("*.db")}
    error = run(*daemons.controller_command(), status=1).stderr
    assert cause in error and "state.db" in error
    assert {file: file.read_bytes() for file in daemons.state.glob("*.db")} == before


def test_a_state_that_cannot_grow_refuses_changes_and_loses_none(daemons):
    controller, fabric = daemons.start_controller(), daemons.fabric
    daemons.start_switch()
    ranks = fabric.group(2, **fabric.pod("create a"))
    resource.prlimit(controller.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    for words in ["pod create b", "pod delete a", "pod revoke a all", "key rotate a"]:
        assert "state.db, and nothing was changed" in fabric.weft(words, status=1).stderr
    assert ask(ranks, "allreduce 5000") == {"ok"}
    resource.prlimit(controller.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    fabric.pod("create c")
    controller.kill()
    controller.wait()
    daemons.start_controller()
    assert [pod["name"] for pod in fabric.json("pod list")["pods"]] == ["a", "c"]


def test_a_full_disk_is_named(daemons):
    daemons.state.mkdir()
    script = 'mount -t tmpfs -o size=64k,mode=700 none "$0" && exec "$@"'
    daemons.start(["unshare", "-rm", "sh", "-c", script, daemons.state,
                   *daemons.controller_command()])
    for made in range(1000):
        result = subprocess.run([WEFT, "pod", "create", f"{made:048}"], capture_output=True,
                                text=True, env=daemons.fabric.environment)
        if result.returncode != 0:
            break
    assert "disk is full" in result.stderr
    assert len(daemons.fabric.json("pod list")["pods"]) == made + ("made the" in result.stderr)


def test_a_state_of_format_1_opens_whole(daemons):
    daemons.state.mkdir()
    dump = (SOURCE / "tests/end_to_end/state-1.sql").read_text()
    with_sql(dump)(daemons.state / "state.db")
    (daemons.state / "state.db").chmod(0o600)
    daemons.start_controller()
    daemons.start_switch()
    blue = daemons.fabric.json("pod show blue")
    assert blue["settings"] == {"plaintext": False, "slots": 40, "groups": 3, "rotate_seconds": 0,
                                "rotate_packets": "1000000"}
    assert (blue["key"]["generation"], [token["id"] for token in blue["tokens"]]) == ("1", [2])
    assert daemons.fabric.json("pod show green")["settings"]["plaintext"]
    daemons.fabric.group(1, WEFT_POD="blue", WEFT_TOKEN=dump.splitlines()[1].split()[-1])


def test_on_tcp_each_role_has_its_own_rights_and_nobody_else_has_any(daemons, tmp_path):
    for name in ["ours", "theirs"]:
        weft("certs", "create", tmp_path / name)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    assert "always TLS" in run(*daemons.controller_command(f"--listen={address}"), status=2).stderr
    daemons.start_controller(f"--listen={address}", f"--certs={tmp_path}/ours/controller",
                             "--lab_pod=plaintext")
    operator, switch, member = ({"WEFT_CERTS": f"{tmp_path}/ours/{role}"}
                                for role in ["operator", "switch", "member"])
    fabric = PodFabric({"WEFT_CONTROLLER": address, **operator}, tmp_path / "stop")
    for certs in [operator, member]:
        environment = {**fabric.environment, "RUNTIME_DIRECTORY": str(daemons.directory), **certs}
        refusal = run(*daemons.switch_command(address), env=environment, status=1).stderr
        assert "the role switch" in refusal
    daemons.start_switch(address, **switch)

    pod = fabric.pod("create a")
    job = f"run --ranks 2 -- {TEST_RANK} barrier"
    fabric.weft(job, {**pod, **member})
    assert "the role member" in fabric.weft(job, {**pod, **switch}, status=1).stderr
    assert "set WEFT_POD and WEFT_TOKEN" in fabric.weft(job, member, status=1).stderr
    for words in ["status", "pod list", "pod env a", "pod delete a", "pod revoke a 1",
                  "key rotate a"]:
        for certs in [switch, member]:
            assert "the role operator" in fabric.weft(words, certs, status=1).stderr

    # They trust our controller, but it does not trust them.
    (tmp_path / "theirs/operator/ca.pem").unlink()
    (tmp_path / "theirs/operator/ca.pem").symlink_to(tmp_path / "ours/operator/ca.pem")
    for directory in ["theirs/operator", "ours/controller"]:
        strangers = {"WEFT_CERTS": str(tmp_path / directory)}
        assert "do not match" in fabric.weft("pod list", strangers, status=1).stderr
    assert "only TLS" in fabric.weft("pod list", {"WEFT_CERTS": ""}, status=2).stderr
