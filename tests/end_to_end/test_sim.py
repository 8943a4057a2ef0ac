import json
import os
import pty
import subprocess

from harness import SOURCE, WEFT, weft

LABS = SOURCE / "tools" / "labs"
INCAST = ["-t", LABS / "clos-128.yaml", "--traffic", LABS / "incast-8.cm"]


def rows(*arguments):
    return json.loads(weft("sim", "--json", *arguments).stdout)["results"]


def test_a_seed_gives_the_same_output_in_every_run():
    first, second = rows(*INCAST, "--seed", 4, "-N", 2, "--flows")
    assert rows(*INCAST, "--seed", 5, "--flows") == [second] != [first]
    assert first["slowest_us"] == max(flow["end_us"] for flow in first["flows"])
    assert first["fastest_us"] < first["ideal_us"] < first["slowest_us"]
    assert first["trims"] == first["resends"] > 0


def test_one_packet_takes_what_its_links_take(tmp_path):
    (tmp_path / "one.cm").write_text("Nodes 2\nConnections 1\n0->1 start 7000000 size 1000\n")
    (row,) = rows("--traffic", tmp_path / "one.cm", "--rate", "1G", "--delay", "10us")
    # Two links each way: 1126 B of data and 114 B of ACK, with all their framing.
    assert abs(row["slowest_us"] - (2 * 8 * (1126 + 114) / 1000 + 40)) < 0.01
    assert abs(row["end_us"] - row["slowest_us"] - 7) < 0.01


def test_a_collective_is_checked_and_slows_down_with_its_links():
    (fast,) = rows("--collective", "allreduce", "--ranks", 8, "-s", "1M")
    (slow,) = rows("--collective", "allreduce", "--ranks", 8, "-s", "1M", "--rate", "1G")
    assert fast["wrong"] == 0 and slow["slowest_us"] > 8389 > 50 * fast["slowest_us"]


def test_bad_usage_names_the_remedy():
    assert "--traffic" in weft("sim", status=2).stderr
    too_small = weft("sim", "-t", LABS / "star.yaml", "--traffic", LABS / "incast-8.cm", status=2)
    assert "use a larger lab" in too_small.stderr


def test_a_long_run_shows_progress_on_a_terminal(tmp_path):
    (tmp_path / "long.cm").write_text("Nodes 2\nConnections 1\n0->1 start 0 size 1000000000000\n")
    screen, terminal = pty.openpty()
    with subprocess.Popen([WEFT, "sim", "--traffic", tmp_path / "long.cm"], stderr=terminal) as sim:
        os.close(terminal)
        shown = os.read(screen, 200)
        sim.kill()
    os.close(screen)
    assert b"%" in shown and b"simulated" in shown
