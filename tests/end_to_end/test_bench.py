"""`weft bench`: its flags, its table and its JSON. Speed itself is not tested."""

import json
import os
import statistics

import pytest

from harness import BUILD, weft


def bench_json(*arguments):
    return json.loads(weft("bench", *arguments, "--json").stdout)


def test_the_table_has_the_columns_of_nccl_tests():
    text = weft("bench", "allreduce", "-b", 8, "-e", "1m", "-f", 32, "-g", 1, "-n", 3).stdout
    rows = [line.split() for line in text.splitlines() if not line.startswith("#")]
    assert [row[:5] for row in rows] == [
        [str(size), str(size // 4), "float", "sum", "-1"] for size in [8, 256, 8192, 262144]
    ]
    for row in rows:
        assert len(row) == 13 and row[8] == row[12] == "0"
        assert float(row[6]) == pytest.approx(int(row[0]) / float(row[5]) / 1e3, abs=0.011)
        assert float(row[7]) == pytest.approx(1.5 * float(row[6]), abs=0.02)
    assert "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : " in text


def test_unchecked_results_say_so_and_iteration_columns_can_be_added():
    text = weft("bench", "allreduce", "-e", 0, "-c", 0, "-I", 1, "-n", 5000).stdout
    (row,) = [line.split() for line in text.splitlines() if not line.startswith("#")]
    assert len(row) == 21 and row[8] == "N/A"


def test_json_covers_every_type_and_operator(tmp_path):
    file = tmp_path / "out.json"
    flags = ["--ranks", 3, "-e", "100K", "-d", "all", "-o", "ALL", "-n", 2, "-J", file]
    report = bench_json("allreduce", *flags)
    assert report == json.loads(file.read_text())
    assert len({(row["type"], row["redop"]) for row in report["results"]}) == 8 * 14 + 6 * 8
    for row in report["results"]:
        assert (row["size"], row["wrong"], row["algorithm"]) == (102400, 0, "switch")
        assert row["p50_us"] <= row["p99_us"]
        assert row["algbw_gbps"] == pytest.approx(102400 * 8 / row["p50_us"] / 1e3)
        assert row["wire_bytes_sent"] >= 102400 + 13 * 102
    # A busy machine causes a needless retransmission now and then.
    assert statistics.median(row["wire_bytes_sent"] for row in report["results"]) < 110000


@pytest.mark.parametrize(
    "alias, name, size, count, redop, root, factor",
    [
        ("all_reduce_perf", "allreduce", 40004, 10001, "max", -1, 4 / 3),
        ("reduce", "reduce", 40004, 10001, "max", 2, 1),
        ("broadcast", "broadcast", 40004, 10001, "none", 2, 1),
        ("reduce_scatter", "reduce-scatter", 39996, 3333, "max", -1, 2 / 3),
        ("all_gather", "allgather", 39996, 3333, "none", -1, 2 / 3),
        ("alltoall", "alltoall", 39996, 3333, "none", -1, 2 / 3),
        ("barrier", "barrier", 0, 0, "none", -1, 0),
    ],
)
@pytest.mark.parametrize("in_flight", [1, 5])
def test_sizes_mean_what_they_do_in_nccl_tests(
    alias, name, size, count, redop, root, factor, in_flight
):
    flags = ["--ranks", 3, "-e", 40004, "-o", "max", "-r", 2, "-n", 2, "-m", 2]
    report = bench_json(alias, *flags, "--in-flight", in_flight)
    assert (report["config"]["collective"], report["config"]["in_flight"]) == (name, in_flight)
    (row,) = report["results"]
    assert (row["size"], row["count"], row["redop"], row["root"]) == (size, count, redop, root)
    for half in [row["out_of_place"], row["in_place"]]:
        assert half["nwrong"] == 0
        assert half["alg_bw"] == pytest.approx(size / half["time"] / 1e3)
        assert half["bus_bw"] == pytest.approx(factor * half["alg_bw"])


def test_every_root_can_be_asked_for():
    report = bench_json("broadcast", "--ranks", 3, "-e", "1K", "-r", "all", "-n", 2)
    assert [row["root"] for row in report["summary"]] == [0, 1, 2]


def test_the_output_says_which_algorithm_ran_and_why(start_fabric, tmp_path):
    fabric = start_fabric()
    reasons = set()
    for algo in ["switch", "host"]:
        file = tmp_path / f"{algo}.json"
        flags = ["--algo", algo, "-e", "1K", "-n", 2, "-J", file]
        text = weft("bench", "reduce", *flags, env=fabric.environment).stdout
        (row,) = json.loads(file.read_text())["results"]
        assert (row["algorithm"], row["notes"]) == (algo, [])
        assert f"# algorithm from here on: {algo} ({row['algorithm_reason']})\n" in text
        reasons.add(row["algorithm_reason"])
    assert len(reasons - {""}) == 2


needs_peers = pytest.mark.skipif(
    not all((BUILD / f"weft-bench-{peer}").exists() for peer in ["mpi", "gloo"]), reason="no peers"
)


@needs_peers
def test_peers_join_the_same_run():
    flags = ["--ranks", 2, "-e", "4K", "-d", "all", "-o", "max", "-n", 2, "--peers"]
    report = bench_json("allreduce", *flags)
    for row, summary in zip(report["results"], report["summary"]):
        if row["type"] in ["half", "bfloat16", "f8e4m3", "f8e5m2"]:
            assert "peers" not in row
            continue
        # Some releases of Open MPI get some integer types wrong.
        left_out = {note.split()[0] for note in row["notes"] if "int" in row["type"]} - {"gloo"}
        assert {name: peer["nwrong"] for name, peer in row["peers"].items()} == {
            name: 0 for name in {"openmpi", "gloo"} - left_out
        }
        fastest = min(peer["p50_us"] for peer in row["peers"].values())
        assert summary["speedup"] == pytest.approx(fastest / row["p50_us"])


@needs_peers
@pytest.mark.parametrize(
    "command, peers",
    [
        ("reduce", "gloo openmpi"),
        ("broadcast -d half", "gloo openmpi"),
        ("barrier", "gloo openmpi"),
        ("reduce-scatter", "openmpi"),
        ("allgather", "gloo openmpi"),
        ("alltoall", "gloo openmpi"),
        ("allreduce --in-flight 3", "openmpi"),
    ],
)
def test_peers_run_the_calls_that_they_have(command, peers):
    flags = ["--ranks", 3, "-e", "40K", "-r", 1, "-n", 2, "--peers"]
    (row,) = bench_json(*command.split(), *flags)["results"]
    assert (sorted(row["peers"]), row["notes"]) == (peers.split(), [])


def test_a_missing_peer_is_left_out_with_a_note():
    text = weft("bench", "allreduce", "-e", 8, "--peers", env={**os.environ, "PATH": "/none"})
    assert "# openmpi is left out" in text.stdout


@pytest.mark.parametrize("fan_in, mtu", [(1, 9000), (8, 1500), (256, 9000)])
def test_the_switch_core_benchmark_verifies_its_results(fan_in, mtu):
    flags = ["--fan-in", fan_in, "--mtu", mtu, "-d", "bfloat16", "-D", 0.05]
    (row,) = bench_json("switch", *flags)["results"]
    assert (row["type"], row["fan_in"], row["encrypted"]) == ("bfloat16", fan_in, False)
    assert row["wrong"] == 0 and row["gbps_per_core"] > 0


def test_the_switch_core_benchmark_runs_the_operators_that_a_type_has():
    rows = bench_json("switch", "--fan-in", 3, "-d", "f8e4m3", "-o", "all", "-D", 0.01)["results"]
    assert {row["redop"]: row["wrong"] for row in rows} == dict.fromkeys(
        ["sum", "prod", "min", "max", "avg", "exact", "minloc", "maxloc"], 0
    )


def test_a_simulated_collective_takes_a_type_and_an_operator():
    flags = ["--collective", "allreduce", "-s", "64K", "-d", "int16", "-o", "minloc", "--json"]
    assert json.loads(weft("sim", *flags).stdout)["results"][0]["wrong"] == 0


@pytest.mark.parametrize("ports, size", [(2, 60), (32, 9014)])
def test_the_forwarding_benchmark_verifies_its_frames(ports, size):
    (row,) = bench_json("forward", "--ports", ports, "-s", size, "-D", 0.05)["results"]
    assert row["wrong"] == 0 and row["mpps"] > 0


@pytest.mark.parametrize("command", ["allreduce -b 1M -e 1M -n 3", "transport --test bw -D 0.1"])
def test_a_rate_that_no_cpu_reaches_is_pointed_out(command):
    def notes(*flags):
        return " ".join(bench_json(*command.split(), *flags)["results"][0]["notes"])

    assert "the CPU, not the configured rate, is the limit" in notes("--rate", "100T")
    assert "CPU or the links' delay and faults" in notes("--rate", "100T", "--loss", "1%")
    assert notes() == ""


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("bench allreduce -d complex", 'no type "complex"'),
        ("bench allreduce -d double -o band", "there is no band of double"),
        ("bench switch -o lxor", "there is no lxor of float"),
        ("sim --collective allreduce -o bor", "there is no bor of float"),
        ("sim --collective allreduce -d all", "name one type and one operator"),
        ("bench reduce --ranks 3 -r 3", "they are 0 to 2"),
        ("bench broadcast -r first", '"first" is not a root'),
        ("bench allgather -b 100G --in-flight 9", "18 buffers"),
        ("run --algo ring -- true", "choose auto, switch or host"),
        ("bench allreduce -b 2M -e 1M", "is above the last"),
        ("bench allreduce -b lots", '"lots" is not a size'),
        ("bench allreduce -b 900G", "this machine has"),
        ("bench allreduce -n -1", "from 1 to"),
        ("bench allreduce --ranks 257", "from 1 to 256"),
        ("bench allreduce --loss 5", "such as 1%"),
        ("bench allreduce --link pigeon", "choose shm, udp or veth"),
        ("bench allreduce -J /none/x.json", "cannot write /none/x.json"),
        ("run --ranks 2 -- /none/program", "cannot start /none/program"),
        ("run --ranks 2", "program is required"),
        ("status", "WEFT_CONTROLLER"),
        ("bench", "allreduce"),
    ],
)
def test_bad_usage_names_its_cause(arguments, cause):
    result = weft(*arguments.split(), status=2)
    assert cause in result.stderr and result.stdout == ""
