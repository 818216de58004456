"""`credence completions`."""

import subprocess

import pytest

from testnet import binary

COMPLETE = """
source <("$0" completions bash)
COMP_WORDS=(credence "$@") COMP_CWORD=$#
_credence credence "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("reca", "recall"), ("testnet do", "down"), ("validate --conf", "--confidence"), ("completions fi", "fish")],
)
def test_bash_completes_commands_options_and_values(typed, offered):
    done = subprocess.run(["bash", "-c", COMPLETE, binary(), *typed.split()], capture_output=True, text=True)
    assert done.stdout.split() == [offered], done.stderr
