"""The certificates that the hosts guide and deploy/certificate.sh issue, under the strict checks of Python 3.13."""

import re
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from tls_node import node_serving

ROOT = Path(__file__).parents[2]
# Each host is a folder, and its commands run as this user.
SSH = """ssh() {
    mkdir -p "$1"
    local command=${2//\\/etc\\/credence/$PWD/$1}
    sh -ec "${command//chown credence/true}"
}"""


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
