"""The packaging scripts, on a small C program that stands in for the binary, and the versions that deploy/ names."""

import platform
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# glibc has had gettid since 2.30.
PROGRAM = (
    '#define _GNU_SOURCE\n#include <stdio.h>\n#include <unistd.h>\nint main() { puts("hello"); return !gettid(); }'
)


def compile_into(path, *options, source=PROGRAM):
    subprocess.run(["cc", "-x", "c", "-", "-o", path, *options], input=source, text=True, check=True)
    return path


def check_libraries(program):
    return subprocess.run([ROOT / "packaging/self-contained.sh", program], capture_output=True, text=True)


def test_a_program_that_needs_only_the_runtimes_may_be_shipped(tmp_path):
    assert check_libraries(compile_into(tmp_path / "credence", "-lm")).returncode == 0


@pytest.mark.parametrize(
    ("option", "named"), [("-lrocksdb", "librocksdb.so"), ("-Wl,-rpath,/a/cache/lib", "/a/cache/lib")]
)
def test_one_that_needs_a_library_or_a_folder_of_this_machine_may_not(tmp_path, option, named):
    compile_into(tmp_path / "librocksdb.so", "-shared", source="int version;")
    refusal = check_libraries(compile_into(tmp_path / "credence", f"-L{tmp_path}", "-Wl,--no-as-needed", option))
    assert refusal.returncode == 1 and named in refusal.stderr


def test_the_wheel_puts_the_program_on_path_and_asks_for_the_glibc_that_it_needs(tmp_path):
    compile_into(tmp_path / "credence")
    for name in ("LICENSE", "NOTICES"):
        (tmp_path / name).write_text(name)
    subprocess.run([ROOT / "packaging/wheel.sh", tmp_path, "1.2.3", tmp_path / "dist"], check=True)

    [wheel] = (tmp_path / "dist").iterdir()
    tag = re.fullmatch(rf"credence_cli-1\.2\.3-py3-none-manylinux_2_(\d+)_{platform.machine()}\.whl", wheel.name)
    assert tag and int(tag[1]) >= 30
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", wheel], check=True)
    assert subprocess.check_output([tmp_path / "env/bin/credence"], text=True) == "hello\n"


@pytest.mark.parametrize("path", ["deploy/compose/compose.yaml", "deploy/kubernetes/credence.yaml"])
def test_deployments_name_the_image_of_this_version(path):
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    assert re.findall(r"localhost/credence:([\w.-]+)", (ROOT / path).read_text()) == [version]
