"""Drives the real programs of a build tree."""

import json
import os
import queue
import subprocess
import threading
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD", SOURCE / "build")).resolve()
WEFT = BUILD / "weft"
TEST_RANK = BUILD / "tests" / "test-rank"
LINKS = ["shm", "udp", "veth"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

# From weft.h.
INT32, FLOAT32, FLOAT16, MAX, SUM = 4, 10, 17, 1, 2
MISMATCH, RANK_LOST, DEADLINE, NO_ROOM, FABRIC, REFUSED = 2, 3, 4, 5, 6, 8


def run(*argv, status=0, **options):
    result = subprocess.run(
        list(map(str, argv)), capture_output=True, text=True, timeout=600, **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def weft(*arguments, **options):
    return run(WEFT, *arguments, **options)


def run_ranks(ranks, flags, *commands, **options):
    return weft("run", "--ranks", ranks, *flags, "--", TEST_RANK, *commands, **options)


def wait_for(condition, seconds=20):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "waited too long"
        time.sleep(0.02)


def processes_of(tmpdir):
    """The names, by id, of the live processes that one test started."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        for source in ["cmdline", "environ"]:  # The switch hides its environment.
            try:
                if os.fsencode(tmpdir) in (process / source).read_bytes():
                    found[int(process.name)] = (process / "comm").read_text().strip()
            except OSError:
                pass
    return found


def pid_of(tmpdir, name):
    (pid,) = [pid for pid, other in processes_of(tmpdir).items() if other == name]
    return pid


class Rank:
    """A test-rank that takes commands one at a time."""

    def __init__(self, environment):
        self.process = subprocess.Popen([TEST_RANK], env=environment, **PIPES)
        self.answers = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with self.process.stdout as lines:
            for line in lines:
                self.answers.put(line.strip())

    def tell(self, command):
        print(command, file=self.process.stdin, flush=True)

    def answer(self):
        return self.answers.get(timeout=60)


def tell(ranks, command):
    for rank in ranks:
        rank.tell(command)


def answers(ranks):
    return {rank.answer() for rank in ranks}


def ask(ranks, command):
    tell(ranks, command)
    return answers(ranks)


class Fabric:
    """A lab that stays up while a test starts, stops and kills ranks of its own."""

    def __init__(self, flags, stop_file):
        script = 'echo "$WEFT_CONTROLLER"; exec cat'
        self.lab = subprocess.Popen(
            [WEFT, "run", "--once", *flags, "--", "sh", "-c", script], **PIPES
        )
        self.stop_file = stop_file
        self.ranks = []
        self.environment = {
            **os.environ,
            "WEFT_CONTROLLER": self.lab.stdout.readline().strip(),
            "STOP_FILE": str(stop_file),
        }
        self.at_start = self.holdings()

    def group(self, size, name="world", **variables):
        shared = {**self.environment, "WEFT_GROUP": name, "WEFT_SIZE": str(size), **variables}
        ranks = [Rank({**shared, "WEFT_RANK": str(rank)}) for rank in range(size)]
        self.ranks += ranks
        assert answers(ranks) == {"ok"}
        return ranks

    def spinning_group(self, size, name="world", **variables):
        ranks = self.group(size, name, **variables)
        assert ask(ranks, "spin 300000") == {"spinning"}
        return ranks

    def status(self):
        return json.loads(weft("status", "--json", env=self.environment).stdout)

    def holdings(self):
        switch = self.status()["switches"][0]
        in_use = ["slots_in_use", "buffers_in_use", "connections", "ports"]
        return [switch["slots_reserved"], switch["buffers_reserved"]] + [
            switch["usage"][name] for name in in_use
        ]

    def expect_all_returned(self):
        """Lets the ranks exit, and waits for the switch to hold what it held at the start."""
        for rank in self.ranks:
            rank.process.stdin.close()
            rank.process.wait(timeout=20)
        wait_for(lambda: self.holdings() == self.at_start and self.status()["groups"] == [])

    def close(self):
        for rank in self.ranks:
            rank.process.kill()
            rank.process.wait()
        self.lab.communicate(timeout=20)
