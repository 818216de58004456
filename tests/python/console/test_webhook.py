"""A reviewer who is not watching the queue is led to the case."""

import base64
import json
import queue
import secrets
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from browsing import PATIENCE_MILLIS, ask
from playwright.sync_api import expect


@pytest.fixture
def receiver():
    """Its URL, and the bodies that it is sent."""
    bodies = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.put(self.rfile.read(int(self.headers["content-length"])).decode())
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/", bodies
        server.shutdown()


def test_a_webhooks_link_opens_the_case_after_signing_in(receiver, start_testnet, open_tab):
    (url, bodies), testnet = receiver, start_testnet("--nodes", 1)
    secret, config = (testnet.dir / "node0" / name for name in ("webhook.secret", "node.toml"))
    testnet.run("testnet", "kill", 0)
    secret.touch(0o600)
    secret.write_text(f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}")
    config.write_text(f'{config.read_text()}\n[[webhooks]]\nurl = "{url}"\nsecret_file = "{secret.name}"\n')
    testnet.run("testnet", "start", 0)
    ask(testnet, "Rotate the signing key")
    body = bodies.get(timeout=PATIENCE_MILLIS / 1000)
    assert "Rotate" not in body

    tab = open_tab(testnet)
    tab.page.goto(json.loads(body)["data"]["link"])
    tab.page.get_by_label("Or choose your key file").set_input_files(testnet.dir / "actors" / "reviewer.key")
    expect(tab.page.get_by_role("heading", name="Rotate the signing key")).to_be_visible()
    expect(tab.page.get_by_role("radio", name="Approve")).to_be_visible()
