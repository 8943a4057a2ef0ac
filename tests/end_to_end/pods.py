"""A lab or a pair of daemons, and the pods in it."""

import json
import os
import subprocess

from harness import BUILD, SOURCE, Fabric, weft


class PodFabric(Fabric):
    """A fabric that is already running, at the controller that `environment` names."""

    def __init__(self, environment, stop_file):
        self.ranks = []
        self.stop_file = stop_file
        self.environment = {**os.environ, **environment, "STOP_FILE": str(stop_file)}

    def weft(self, words, variables=None, **options):
        return weft(*words.split(), env={**self.environment, **(variables or {})}, **options)

    def json(self, words):
        return json.loads(self.weft(words + " --json").stdout)

    def pod(self, words):
        """Runs `weft pod create` or `env`, and returns what a shell would make of its lines."""
        lines = self.weft("pod " + words).stdout
        script = lines + 'echo "$WEFT_POD $WEFT_TOKEN"'
        values = subprocess.check_output(["sh", "-c", script], text=True).split()
        return dict(zip(["WEFT_POD", "WEFT_TOKEN"], values))

    def generation(self, pod):
        return int(self.json(f"pod show {pod}")["key"]["generation"])

    def drops(self):
        return self.status()["switches"][0]["usage"]["drops"]

    def close(self):
        for rank in self.ranks:
            rank.process.kill()
            rank.process.wait()


class Daemons:
    """weft-controller and weft-switch, started by hand."""

    def __init__(self, directory):
        self.directory = directory
        self.state = directory / "state"
        self.address = f"unix:{directory}/controller"
        self.processes = []

    def controller_command(self, *flags):
        return [BUILD / "weft-controller", f"--socket={self.directory}/controller",
                f"--state={self.state}", *flags]

    def start(self, command, **options):
        self.processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, **options))
        assert self.processes[-1].stdout.readline() == b"ready\n"
        return self.processes[-1]

    def start_controller(self, *flags, **options):
        return self.start(self.controller_command(*flags), **options)

    def switch_command(self, address=None):
        return [BUILD / "weft-switch", f"--controller={address or self.address}", "--shm",
                "--address=127.77.0.0", "--member_addresses=1000",
                f"--lab={SOURCE}/tools/labs/star.yaml", f"--socket={self.directory}/links"]

    def start_switch(self, address=None, **variables):
        environment = {**os.environ, "RUNTIME_DIRECTORY": str(self.directory), **variables}
        return self.start(self.switch_command(address), env=environment)

    def stop(self):
        while self.processes:
            with self.processes.pop() as process:
                process.terminate()
