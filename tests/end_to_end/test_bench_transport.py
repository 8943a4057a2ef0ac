"""`weft bench transport`: its flags, its table and its JSON. Speed itself is not tested."""

import json

import pytest

from harness import BUILD, LINKS, weft

OPS = ["send", "tsend", "dsend", "write", "write-imm", "read", "atomic", "fetch-atomic", "cswap"]
ALL_PAIRS = [(mode, op) for mode in ["rud", "rod"] for op in OPS] + [
    ("rudi", "write"), ("rudi", "read"), ("uud", "send"),
]


def bench(arguments, **options):
    return weft("bench", "transport", "--deadline", "60s", *arguments.split(), **options)


def rows_of(arguments):
    rows = json.loads(bench(arguments + " --json").stdout)["results"]
    assert [row["wrong"] for row in rows] == [0] * len(rows)
    return rows


def flows_of(row):
    return [(flow["from"], flow["to"]) for flow in row["flows"]]


def test_all_runs_what_each_mode_can_do():
    rows = rows_of("--mode all --op all -s 1001 -n 200")
    assert [(row["mode"], row["op"]) for row in rows] == ALL_PAIRS
    for row in rows:
        assert row["size"] == (8 if row["op"] in OPS[-3:] else 1001)
        assert 0 < row["min_us"] <= row["p50_us"] <= row["p99_us"] <= row["max_us"]
        assert row["goodput_gbps"] == pytest.approx(row["mpps"] * row["size"] * 8e-3)
        assert ("lost" in row) == (row["mode"] == "uud")
        if row["mode"] != "uud":
            assert row["mpps"] * 1e6 * row["window_seconds"] == pytest.approx(200)
            assert row["samples"] == 200


@pytest.mark.parametrize("link", LINKS)
def test_large_messages_survive_loss_both_ways(link):
    rows = rows_of(f"--link {link} --loss 1% --mode all --op write -s 300001 -n 10 -b")
    assert [flows_of(row) for row in rows] == [[(0, 1), (1, 0)]] * 3
    assert all(row["retransmissions"] > 0 for row in rows)


def test_datagrams_are_counted_as_they_arrive():
    (row,) = rows_of("--mode uud --loss 20% --mtu 1500 -n 500 --test bw")
    assert (row["op"], row["size"], row["p50_us"]) == ("send", 1024, None)
    assert row["lost"] > 0
    assert row["mpps"] * 1e6 * row["window_seconds"] == pytest.approx(500 - row["lost"])


def test_a_ping_pong_of_datagrams_outlasts_loss():
    (row,) = rows_of("--mode uud --loss 10% -s 1 -n 50 --test lat")
    assert row["lost"] > 0 and row["samples"] + row["lost"] == 50
    assert row["goodput_gbps"] is None


@pytest.mark.parametrize(
    "flags, flows",
    [
        ("--pattern incast --op send", [(rank, 0) for rank in range(1, 9)]),
        ("--pattern permutation --ranks 4", [(0, 2), (1, 3), (2, 0), (3, 1)]),
        ("--pattern permutation --ranks 3 --op cswap", [(0, 1), (1, 2), (2, 0)]),
        ("--ranks 4 --op read", [(0, 3)]),
    ],
)
def test_patterns_report_each_flow_over_one_window(flags, flows):
    (row,) = rows_of(flags + " -D 0.1")
    shares = [flow["goodput_gbps"] for flow in row["flows"]]
    assert flows_of(row) == flows and min(shares) > 0
    assert row["goodput_gbps"] == pytest.approx(sum(shares))
    squares = sum(share**2 for share in shares)
    assert row["jain_index"] == pytest.approx(sum(shares) ** 2 / len(shares) / squares)
    assert row["window_seconds"] >= 0.1


def test_the_table_and_the_file_have_a_row_for_each_size(tmp_path):
    file = tmp_path / "out.json"
    text = bench(f"--op send -a -n 2 --test lat -J {file}").stdout
    lines = [line.split() for line in text.splitlines() if not line.startswith("#")]
    assert [line[:3] for line in lines] == [["rud", "send", str(2**n)] for n in range(1, 24)]
    for line, row in zip(lines, json.loads(file.read_text())["results"]):
        assert len(line) == 11 and (line[4], line[10]) == ("-", "0")
        assert float(line[7]) == pytest.approx(row["p50_us"], abs=0.01)


def test_rounds_give_their_medians():
    (row,) = rows_of("-N 3 -n 20")
    assert row["p50_us"] == sorted(row["p50_us_by_round"])[1]
    assert row["goodput_gbps"] == sorted(row["goodput_gbps_by_round"])[1]


@pytest.mark.skipif(not (BUILD / "weft-bench-libfabric").exists(), reason="no libfabric")
@pytest.mark.parametrize("size", [8, 200000])
def test_libfabric_runs_the_same_trials(size):
    for row in rows_of(f"--op all -s {size} -n 20 --peers"):
        peer = row["peers"]["libfabric"]
        assert peer["wrong"] == 0
        assert peer["goodput_speedup"] == pytest.approx(row["goodput_gbps"] / peer["goodput_gbps"])
        assert peer["latency_speedup"] == pytest.approx(peer["p50_us"] / row["p50_us"])


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--mode uud --op write", "use --op send"),
        ("--mode rudi --op send", "only write and read"),
        ("--mode uud -s 2K --mtu 1500", "holds 1024 bytes"),
        ("--op cswap -s 1M", "leave out -s"),
        ("--mode tcp", "rud, rod, rudi, uud or all"),
        ("--pattern ring", "pair, incast or permutation"),
        ("-s 0", "from 1 to below 4G"),
        ("-s 8 -a", "excludes"),
        ("-n 5 -D 1", "excludes"),
        ("-D soon", "not a number of seconds"),
        ("--ranks 1", "--ranks from 2"),
        ("-s 3G --depth 2048", "this machine has"),
        ("-J /none/x.json", "cannot write /none/x.json"),
    ],
)
def test_bad_usage_names_its_cause(arguments, cause):
    result = bench(arguments, status=2)
    assert cause in result.stderr and result.stdout == ""


def test_the_example_writes_and_reads_back():
    output = weft("run", "--ranks", 2, "--", BUILD / "example-transport").stdout
    assert sorted(output.splitlines()) == [
        'rank 0 was written "hello" with immediate 42',
        'rank 1 read back "hello"',
    ]
