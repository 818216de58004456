"""A hive of one node that serves TLS, which a testnet does not."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from testnet import binary


@contextmanager
def node_serving(folder: Path) -> Iterator[int]:
    """Runs it with the folder's tls.pem and tls.key, and gives its API's port. Its admin's key is in ann.key."""
    api, peers = free_ports(2)
    addresses = f"--address 127.0.0.1:{peers} --api 127.0.0.1:{api}"
    run(folder, f"node init --home home --name solo {addresses} --tls-certificate tls.pem --tls-key tls.key")
    run(folder, f"genesis home/card.json --admin ann={run(folder, 'key new ann.key')}")
    with subprocess.Popen([binary(), "node", "run", "--home", "home", "--network", "network.json"], cwd=folder) as node:
        try:
            deadline = time.monotonic() + 300
            while not is_open(api):
                assert node.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield api
        finally:
            node.terminate()


def run(folder: Path, arguments: str) -> str:
    return subprocess.check_output([binary(), *arguments.split()], cwd=folder, text=True).strip()


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
