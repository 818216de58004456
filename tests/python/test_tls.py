"""The certificates that the hosts guide and deploy/certificate.sh issue, under the strict checks of Python 3.13."""

import re
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from testnet import binary

ROOT = Path(__file__).parents[2]
# Each host is a folder, and its commands run as this user.
SSH = """ssh() {
    mkdir -p "$1"
    local command=${2//\\/etc\\/credence/$PWD/$1}
    sh -ec "${command//chown credence/true}"
}"""


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def node_serving(folder):
    """Runs a hive of one with the folder's tls.pem and tls.key, and gives its API's port once it listens."""

    def credence(arguments):
        return subprocess.check_output([binary(), *arguments.split()], cwd=folder, text=True).strip()

    api, peers = free_ports(2)
    tls = "--tls-certificate tls.pem --tls-key tls.key"
    credence(
        f"node init --home home --name solo --address 127.0.0.1:{peers} --api 127.0.0.1:{api} {tls} --no-validator"
    )
    credence(f"genesis home/card.json --admin ann={credence('key new ann.key')}")
    with subprocess.Popen([binary(), "node", "run", "--home", "home", "--network", "network.json"], cwd=folder) as node:
        try:
            deadline = time.monotonic() + 300
            while not is_open(api):
                assert node.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield api
        finally:
            node.terminate()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def strict_greeting(port, ca, name):
    """The status line of /livez, from a server that has proved itself to be `name`."""
    context = ssl.create_default_context(cafile=ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    with socket.create_connection(("127.0.0.1", port)) as raw, context.wrap_socket(raw, server_hostname=name) as tls:
        tls.sendall(f"GET /livez HTTP/1.1\r\nHost: {name}\r\n\r\n".encode())
        return tls.recv(1024).decode().splitlines()[0]


def issue_as_in_the_guide(folder, edit=lambda commands: commands):
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/hosts.md").read_text(), re.DOTALL)[0]
    subprocess.run(["bash", "-euo", "pipefail", "-c", f"{SSH}\n{edit(commands)}"], cwd=folder, check=True)


def test_a_strict_client_accepts_the_guides_certificates(tmp_path):
    issue_as_in_the_guide(tmp_path)
    with node_serving(tmp_path / "node2") as port:
        assert strict_greeting(port, tmp_path / "ca.pem", "node2") == "HTTP/1.1 200 OK"
        with pytest.raises(ssl.SSLCertVerificationError, match="Hostname mismatch"):
            strict_greeting(port, tmp_path / "ca.pem", "node1")


def test_that_client_refuses_an_authority_without_key_usage(tmp_path):
    issue_as_in_the_guide(tmp_path, lambda commands: re.sub(r"-addext keyUsage=\S+", "", commands))
    with node_serving(tmp_path / "node0") as port, pytest.raises(ssl.SSLCertVerificationError, match="key usage"):
        strict_greeting(port, tmp_path / "ca.pem", "node0")


def test_a_renewed_certificate_serves_every_name_under_the_first_authority(tmp_path):
    issue = [ROOT / "deploy/certificate.sh", tmp_path, "localhost", "*.credence.hive.svc"]
    subprocess.run(issue, check=True)
    first_ca, first_certificate = (tmp_path / "ca.pem").read_text(), (tmp_path / "tls.pem").read_text()
    subprocess.run(issue, check=True)
    assert (tmp_path / "ca.pem").read_text() == first_ca
    assert (tmp_path / "tls.pem").read_text() != first_certificate
    with node_serving(tmp_path) as port:
        for name in ("localhost", "credence-3.credence.hive.svc"):
            assert strict_greeting(port, tmp_path / "ca.pem", name) == "HTTP/1.1 200 OK"
