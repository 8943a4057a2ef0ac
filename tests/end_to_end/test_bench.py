"""`weft bench`: its flags, its table and its JSON. Speed itself is not tested."""

import json
import os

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
    assert len({(row["type"], row["redop"]) for row in report["results"]}) == 12
    for row in report["results"]:
        assert (row["size"], row["wrong"], row["algorithm"]) == (102400, 0, "switch")
        assert row["p50_us"] <= row["p99_us"]
        assert row["algbw_gbps"] == pytest.approx(102400 * 8 / row["p50_us"] / 1e3)
        assert 102400 + 13 * 102 <= row["wire_bytes_sent"] < 110000


@pytest.mark.skipif(
    not all((BUILD / f"weft-bench-{peer}").exists() for peer in ["mpi", "gloo"]), reason="no peers"
)
def test_peers_join_the_same_run():
    report = bench_json("allreduce", "--ranks", 2, "-e", "4K", "-d", "all", "-n", 2, "--peers")
    for row, summary in zip(report["results"], report["summary"]):
        if row["type"] in ["half", "bfloat16"]:
            assert "peers" not in row
            continue
        assert {name: peer["nwrong"] for name, peer in row["peers"].items()} == {
            "openmpi": 0, "gloo": 0,
        }
        fastest = min(peer["p50_us"] for peer in row["peers"].values())
        assert summary["speedup"] == pytest.approx(fastest / row["p50_us"])


def test_a_missing_peer_is_left_out_with_a_note():
    text = weft("bench", "allreduce", "-e", 8, "--peers", env={**os.environ, "PATH": "/none"})
    assert "# openmpi is left out" in text.stdout


@pytest.mark.parametrize("fan_in, mtu", [(1, 9000), (8, 1500), (256, 9000)])
def test_the_switch_core_benchmark_verifies_its_results(fan_in, mtu):
    flags = ["--fan-in", fan_in, "--mtu", mtu, "-d", "bfloat16", "-D", 0.05]
    (row,) = bench_json("switch", *flags)["results"]
    assert (row["type"], row["fan_in"], row["encrypted"]) == ("bfloat16", fan_in, False)
    assert row["wrong"] == 0 and row["gbps_per_core"] > 0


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
        ("bench allreduce -d double", 'no type "double"'),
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
