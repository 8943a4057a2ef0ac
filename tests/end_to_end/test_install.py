"""An installed tree, used as a user would use it."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, LINKS, SOURCE, run

CPP_PROGRAM = """
#include <iostream>
#include <weft/weft.hpp>

int main() {
  const weft::Comm world = weft::Comm::FromEnv();
  const weft::Comm pair = weft::Comm::Join(world.rank() < 2 ? "low" : "high", world.rank() % 2, 2);
  int32_t values[3] = {world.rank()};
  try {
    pair.AllReduce(values, values + 1, 2);
    return 1;
  } catch (const weft::Error& error) {
    if (error.code() != WEFT_ERR_INVALID_ARGUMENT) return 1;
  }
  pair.AllReduce(values, values, 1);
  world.AllReduce(values, values, 1, WEFT_MAX);
  std::cout << std::to_string(values[0]) + "\\n";
}
"""

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user CXX)
find_package(weft REQUIRED)
add_executable(app app.cc)
target_link_libraries(app PRIVATE weft::weft)
"""


@pytest.fixture(scope="module")
def prefix():
    with tempfile.TemporaryDirectory(prefix="weft install ") as directory:
        os.chmod(directory, 0o755)
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", directory)
        (command,) = Path(directory).glob("**/bin/weft")
        yield command.parents[1]


def test_a_c_program_builds_with_pkg_config(prefix, tmp_path):
    (tmp_path / "prefix").symlink_to(prefix)
    (package,) = prefix.glob("**/weft.pc")
    variable = f"--define-variable=prefix={tmp_path}/prefix"
    found = {**os.environ, "PKG_CONFIG_PATH": str(package.parent)}
    flags = run("pkg-config", variable, "--cflags", "--libs", "weft", env=found).stdout.split()
    run("cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror",
        SOURCE / "examples/allreduce.c", *flags, "-o", tmp_path / "app")
    output = run(prefix / "bin/weft", "run", "--ranks", 4, "--", "./app", cwd=tmp_path).stdout
    assert output.count("4 ranks, whose numbers sum to 6") == 4


def test_a_cpp_program_builds_with_cmake_and_joins_two_groups(prefix, tmp_path):
    (tmp_path / "app.cc").write_text(CPP_PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    run("cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    for link in LINKS:
        command = [prefix / "bin/weft", "run", "--link", link, "--ranks", 4, "--", tmp_path / "app"]
        assert run(*command).stdout == "5\n" * 4


@pytest.mark.parametrize("link", LINKS)
def test_the_benchmark_needs_no_root(prefix, scratch, link):
    user = {}
    if os.geteuid() == 0:
        shutil.chown(scratch, "nobody")
        user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
    command = [prefix / "bin/weft", "bench", "allreduce", "--link", link, "-e", "1M"]
    result = run(*command, cwd="/", **user)
    assert "Out of bounds values : 0 OK" in result.stdout and result.stderr == ""


def test_the_library_is_a_good_guest(prefix):
    (library,) = prefix.glob("**/libweft.so")
    symbols = run("nm", "--dynamic", "--defined-only", library).stdout.splitlines()
    assert symbols and all(line.split()[-1].startswith("weft_") for line in symbols)
    needed = run("ldd", library).stdout
    assert not [name for name in ["grpc", "protobuf", "gflags", "librte"] if name in needed]
