"""Lab files, and labs that stay up. The `scratch` fixture checks that they leave nothing."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (
    BUILD, LINKS, PIPES, SOURCE, TEST_RANK, WEFT, pid_of, processes_of, run, run_ranks, wait_for,
    weft,
)

LABS = SOURCE / "tools" / "labs"
SHORT = ["bench", "allreduce", "-e", "64K", "-n", 2]


def config_of(*flags, **options):
    return json.loads(weft(*SHORT, "--json", *flags, **options).stdout)["config"]


def labs():
    return {lab["lab"]: lab for lab in json.loads(weft("lab", "status", "--json").stdout)["labs"]}


def up(*flags):
    """Returns the environment of a job on the new lab."""
    lab = json.loads(weft("lab", "up", "--json", *flags).stdout)
    return {**os.environ, "WEFT_CONTROLLER": lab["controller"]}


@pytest.fixture(autouse=True)
def take_labs_down(scratch):
    yield
    for name in labs():
        weft("lab", "down", name)
    wait_for(lambda: not processes_of(scratch))


@pytest.mark.parametrize("path", sorted(LABS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_example_comes_up_and_goes_down(scratch, path):
    up("-t", path)
    assert list(labs()) == [path.stem]
    weft("lab", "down", "-t", path)
    assert os.listdir(scratch) == [] and processes_of(scratch) == {}


@pytest.mark.parametrize("link", LINKS)
def test_a_lab_file_gives_the_ranks_and_is_reported(link):
    config = config_of("-t", LABS / "clos.yaml", "--link", link)
    assert [config[key] for key in ["ranks", "shape", "switches", "rate_gbps"]] == [8, "clos", 6, 1]


def test_the_header_shows_unequal_links():
    header = weft(*SHORT, "-t", LABS / "explicit.yaml").stdout.splitlines()[0]
    assert "rate 250 Mb/s to 1 Gb/s, delay 1us, loss 0% to 0.1%" in header


def test_flags_override_a_piped_file_wherever_they_stand():
    text = "fabric: {shape: star, hosts: 3}\nlinks: {rate: 1G, loss: 1%}\nmtu: 1500\n"
    keys = ["ranks", "mtu", "loss", "rate_gbps", "delay_us", "paths", "congestion"]
    config = config_of("-t", "/dev/stdin", input=text)
    assert [config[key] for key in keys[:5]] == [3, 1500, 0.01, 1, 0]
    flags = "--ranks 2 --mtu 9000 --loss 0 -t /dev/stdin --rate 2G --delay 3us --paths reps"
    config = config_of(*flags.split(), "--congestion", "both", input=text)
    assert [config[key] for key in keys] == [2, 9000, 0, 2, 3, "reps", "both"]


def test_t_1_is_still_one_thread():
    assert config_of("-t", 1)["ranks"] == 4
    assert config_of("-t", LABS / "clos.yaml", "-t", 1)["ranks"] == 8
    assert config_of("-t", 1, env=up())["ranks"] == 4


@pytest.mark.parametrize("command", ["run -t {} true", "bench allreduce -t {}", "lab up -t {}"])
def test_a_bad_file_gets_its_line_and_the_remedy(tmp_path, command):
    path = tmp_path / "bad.yaml"
    path.write_text("fabric: {shape: star, hosts: 2}\nlinks: {rtae: 1G}\n")
    result = weft(*command.format(path).split(), status=2)
    assert f'{path}:2: links has no key "rtae"; did you mean rate?' in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("bench allreduce -t 2", "one thread"),
        ("bench allreduce -t none.yaml", "cannot read none.yaml"),
        ("bench allreduce --rate 1GB/s", "means bytes"),
        ("bench allreduce --delay 5", "no unit"),
        ("run -t clos-32.yaml --link veth true", "veth allows 16"),
        ("lab up --hosts 17 --link veth", "veth allows 16"),
        ("lab up ../x", "cannot be a name"),
        ("lab down ..", "cannot be a name"),
        ("lab down", "give the lab's name"),
    ],
)
def test_bad_usage_names_its_cause(arguments, cause):
    result = weft(*arguments.split(), status=2, cwd=LABS)
    assert cause in result.stderr and result.stdout == ""


@pytest.mark.parametrize("link", LINKS)
def test_jobs_run_on_a_lab_that_stays_up(link):
    joined = up("demo", "--link", link, "--hosts", 2)
    run_ranks(3, [], "allreduce 5", env=joined)
    status = json.loads(weft("lab", "status", "demo", "--json").stdout)
    assert int(status["switches"][0]["usage"]["chunks_reduced"]) > 0
    weft(*SHORT, env=joined)
    nested = [WEFT, "run", "--ranks", 2, "--", TEST_RANK, "allreduce 5"]
    weft("run", "--once", "--", *nested, env=joined)
    assert "WEFT_CONTROLLER" in weft(*SHORT, "-t", LABS / "star.yaml", env=joined, status=2).stderr


def test_a_veth_host_has_the_mac_of_its_address():
    output = weft("run", "--ranks", 2, "--link", "veth", "--", "ip", "link", "show", "eth0").stdout
    assert "02:00:c6:12:00:02" in output and "02:00:c6:12:00:03" in output


def test_a_shell_can_eval_what_up_prints(scratch):
    odd = scratch / "a 'b' $(c)"
    odd.mkdir()
    # Descriptor 7 is the pipe too, which the lab must not keep open.
    script = 'eval "$("$0" lab up 7>&1)" && "$0" status; s=$?; "$0" lab down star && exit $s'
    run("sh", "-c", script, WEFT, env={**os.environ, "TMPDIR": str(odd)})
    odd.rmdir()


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test runs without root already")
def test_a_veth_lab_needs_no_root(scratch):
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        shutil.chown(scratch, "nobody")
        shutil.chown(directory, "nobody")
        for program in [*BUILD.glob("weft*"), *BUILD.glob("libweft.so*")]:
            if program.is_file():
                shutil.copy(program, directory)
        script = 'eval "$("$0" lab up --link veth)" && "$0" "$@"; s=$?; "$0" lab down star; exit $s'
        run("sh", "-c", script, Path(directory) / "weft", *SHORT, cwd="/",
            user="nobody", group="nogroup", extra_groups=[])


def test_labs_coexist_by_name():
    first, _ = up("first"), up("down")
    assert "already up" in weft("lab", "up", "first", status=1).stderr
    assert "did you mean first?" in weft("lab", "down", "frist", status=1).stderr
    weft("lab", "down", "down")
    assert weft("lab", "status").stdout.startswith("first  up    star of 4 hosts")
    run_ranks(2, [], "allreduce 5", env=first)


def test_one_of_several_ups_at_once_wins():
    racers = [subprocess.Popen([WEFT, "lab", "up"], **PIPES) for _ in range(4)]
    for racer in racers:
        racer.communicate(timeout=60)
    assert sorted(racer.returncode for racer in racers) == [0, 1, 1, 1]
    assert labs()["star"]["state"] == "up"


def test_a_killed_switch_stays_dead_until_it_is_restarted(scratch):
    environment = up()
    os.kill(pid_of(scratch, "weft-switch"), signal.SIGKILL)
    log = Path(labs()["star"]["log"])
    wait_for(lambda: "weft-switch was killed by SIGKILL" in log.read_text())
    assert "no switch" in run_ranks(2, [], "barrier", env=environment, status=1).stderr
    weft("lab", "restart", "star")
    run_ranks(2, [], "allreduce 5", env=environment)


def test_a_killed_lab_does_not_block_the_next(scratch):
    up()
    os.kill(pid_of(scratch, "weft-lab"), signal.SIGKILL)
    wait_for(lambda: not processes_of(scratch) and labs()["star"]["state"] == "dead")
    for verb in ["status", "restart"]:
        assert "is dead" in weft("lab", verb, "star", status=1).stderr
    run_ranks(2, [], "allreduce 5", env=up())


def test_down_ends_a_lab_that_is_stopped(scratch):
    up()
    for name in ["weft-lab", "weft-switch"]:
        os.kill(pid_of(scratch, name), signal.SIGSTOP)
    weft("lab", "down", "star")
    assert processes_of(scratch) == {}


def test_a_directory_that_others_can_reach_is_refused(scratch, tmp_path):
    root = scratch / f"weft-labs-{os.geteuid()}"
    root.mkdir()
    root.chmod(0o755)
    assert "mode 700" in weft("lab", "up", status=1).stderr
    root.rmdir()
    root.symlink_to(tmp_path)
    assert "mode 700" in weft("lab", "up", status=1).stderr
    root.unlink()
