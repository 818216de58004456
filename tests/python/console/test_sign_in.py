"""Getting from the terminal to a signed-in console, and where the key goes on the way."""

import base64
import json
import os
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import parse_qs

import httpx
import pytest
from browsing import ask, eventually, post
from firefox import running_firefox
from playwright.sync_api import expect

from testnet import binary

NOBODY = 65534
# The base point of X25519, which is a sound public key.
PAGE_KEY = "09" + "00" * 31
STORED = """async () => {
    const ask = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const database = await ask(indexedDB.open('credence'));
    const kept = await ask(database.transaction('secrets').objectStore('secrets').getAll());
    const exported = (key) => crypto.subtle.exportKey('pkcs8', key).then(() => 'exported', (error) => error.name);
    return Promise.all(kept.map(({ value }) => exported(value.credential?.key ?? value)));
}"""
# As Chromium does when a site may keep no data.
BLOCK_STORAGE = """const refuse = () => { throw new DOMException('Access is denied.', 'SecurityError'); };
for (const name of ['localStorage', 'sessionStorage']) Object.defineProperty(window, name, { get: refuse });
IDBFactory.prototype.open = refuse;"""


@pytest.fixture(scope="module")
def testnet(running_testnet):
    with running_testnet("--nodes", 1) as testnet:
        yield testnet


@contextmanager
def console(testnet, *options, **environment):
    """Runs `credence console`, and gives the process and the first thing that it prints."""
    inherited = {name: value for name, value in testnet.environment.items() if "DISPLAY" not in name}
    with subprocess.Popen(
        [binary(), "console", "--json", *options],
        env={**inherited, "BROWSER": "", **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.kill()


def approve(tab, case):
    tab.visit(f"review/{case}")
    tab.page.get_by_role("radio", name="Approve").check()
    tab.page.get_by_role("button", name="Sign and approve").click()
    expect(tab.panel("Decisions")).to_contain_text("By reviewer")


def is_ready(origin):
    try:
        return httpx.get(f"{origin}/readyz", verify=False).is_success
    except httpx.TransportError:
        return False


def test_the_command_signs_the_browser_in_and_the_key_goes_nowhere_else(testnet, open_tab, tmp_path):
    # What a desktop's browser is started with is all that other users can see.
    arguments, opener = tmp_path / "arguments", tmp_path / "browser"
    os.mkfifo(arguments)
    opener.write_text(f'#!/bin/sh\nprintf %s "$*" > "{arguments}"\n')
    opener.chmod(0o700)
    tab, requests, addresses = open_tab(testnet), [], []
    tab.page.on("request", lambda request: requests.append(request))
    tab.page.on("framenavigated", lambda frame: addresses.append(frame.url))
    with console(testnet, BROWSER=str(opener)) as (process, printed):
        link = arguments.read_text()
        tab.page.goto(link, wait_until="commit")
        tab.expect_signed_in("reviewer")
        seen = [link, json.dumps(printed), *process.communicate(timeout=60)]
        assert process.returncode == 0

    case = post(testnet, "/v1/cases?wait=0", {"key": "first", "kind": "restart", "change": "Restart the cache"})
    tab.visit("review")
    tab.main.get_by_role("link", name="Restart the cache").click()
    tab.page.get_by_label("Approve", exact=True).check()
    tab.page.get_by_role("button", name="Sign and approve").click()
    expect(tab.panel("Decisions")).to_contain_text("By reviewer")
    assert tab.page.url.endswith(case["id"])

    envelopes = [request.post_data_json for request in requests if request.method == "POST"]
    seen += [base64.b64decode(envelope["payload"]).decode() for envelope in envelopes]
    seen += [f"{request.url} {request.headers} {request.post_data}" for request in requests]
    seen += [*addresses, (testnet.dir / "node0" / "node.log").read_text()]
    seed = json.loads((testnet.dir / "actors" / "reviewer.key").read_text())["seed"]
    spellings = [seed, seed.encode().hex(), base64.b64encode(bytes.fromhex(seed)).decode()[:40]]
    assert len(envelopes) == 1
    assert [text for text in seen if any(spelling in text for spelling in spellings)] == []
    assert tab.page.evaluate(STORED) == ["InvalidAccessError"]

    # The address in the browser's history opens nothing, even in the same profile.
    tab.page.get_by_role("button", name="Sign out").click()
    expect(tab.page.get_by_role("heading", name="Sign in to this hive")).to_be_visible()
    assert tab.page.evaluate(STORED) == []
    tab.page.goto(next(address for address in addresses if "sealed=" in address), wait_until="commit")
    expect(tab.page.get_by_role("alert")).to_contain_text("spent")


def claim(link, user=None, ticket=None):
    """Follows a link as the page does, from a socket that `user` owns. Returns the answer's status."""
    query = {name: value for name, [value] in parse_qs(link.partition("?")[2]).items()}
    own = os.geteuid()
    os.seteuid(own if user is None else user)
    try:
        connection = socket.socket()
    finally:
        os.seteuid(own)
    with connection:
        connection.settimeout(60)
        connection.connect(("127.0.0.1", int(query["port"])))
        connection.sendall(f"GET /?ticket={ticket or query['ticket']}&key={PAGE_KEY} HTTP/1.0\r\n\r\n".encode())
        return int(connection.makefile().readline().split()[1])


def test_a_wrong_ticket_gets_nothing_and_does_not_spend_the_link(testnet):
    with console(testnet, "--link") as (process, printed):
        assert claim(printed["link"], ticket="0" * 64) == 403
        assert claim(printed["link"]) == 303
        assert process.wait(timeout=60) == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can open a socket as another user")
def test_the_link_is_useless_to_another_user(testnet):
    with console(testnet, "--link") as (_, printed):
        assert claim(printed["link"], user=NOBODY) == 403
        assert claim(printed["link"]) == 303


def test_with_no_desktop_it_names_the_file_to_choose(testnet, open_tab):
    with console(testnet, "--as", "admin") as (process, printed):
        assert process.wait(timeout=60) == 0
    tab = open_tab(testnet)
    tab.page.goto(printed["url"])
    tab.page.get_by_label("Or choose your key file").set_input_files(printed["file"])
    tab.expect_signed_in("admin")


def test_a_token_signs_in_as_its_agent(testnet, open_tab):
    tab = open_tab(testnet)
    with console(testnet, "--link", "--as", "agent") as (_, printed):
        tab.page.goto(printed["link"], wait_until="commit")
        tab.expect_signed_in("agent")


def test_a_file_that_is_no_registered_key_is_refused_and_not_kept(testnet, open_tab, tmp_path):
    testnet.run("key", "new", tmp_path / "stranger.key")
    tab = open_tab(testnet)
    tab.page.goto(tab.origin)
    for file, cause in [(testnet.facts, "not a Credence key"), (tmp_path / "stranger.key", "not registered")]:
        tab.page.get_by_label("Or choose your key file").set_input_files(file)
        expect(tab.page.get_by_role("alert")).to_contain_text(cause)
    assert tab.page.evaluate(STORED) == []


def test_the_page_comes_under_a_strict_policy(testnet):
    policy = httpx.get(testnet.apis[0]).headers["content-security-policy"]
    sources = {name: values for name, *values in (directive.split() for directive in policy.split(";"))}
    assert sources["default-src"] == sources["frame-ancestors"] == ["'none'"]
    assert {value for values in sources.values() for value in values} == {"'none'", "'self'", "'script'"}
    knocking = httpx.get(f"{testnet.apis[0]}/sign-in").headers["content-security-policy"]
    assert knocking.replace(" http://127.0.0.1:*", "") == policy


def test_a_revoked_key_is_dropped(testnet, open_tab):
    testnet.run("actor", "add", "lee", "--role", "reviewer")
    tab = open_tab(testnet, "lee")
    testnet.run("actor", "revoke", "lee")
    tab.page.reload()
    expect(tab.page.get_by_role("alert")).to_contain_text("revoked")
    assert tab.page.evaluate(STORED) == []


def test_a_used_link_gets_the_consoles_message_in_any_browser(testnet, open_tab):
    first = open_tab(testnet)
    with console(testnet, "--link") as (process, printed):
        first.page.goto(printed["link"], wait_until="commit")
        first.expect_signed_in("reviewer")
        assert process.wait(timeout=60) == 0
    for tab in (first, open_tab(testnet)):
        tab.page.goto(printed["link"], wait_until="commit")
        expect(tab.page.get_by_role("alert")).to_contain_text("Run credence console again")
        assert tab.page.url == f"{tab.origin}/#/"


def test_a_browser_that_blocks_storage_can_still_decide(testnet, open_tab):
    tab = open_tab(testnet)
    tab.page.add_init_script(BLOCK_STORAGE)
    tab.sign_in("reviewer")
    expect(tab.main).to_contain_text("This browser blocks the site’s data")
    tab.page.get_by_role("button", name="Switch between light and dark").click()
    case = ask(testnet, "with nothing stored")
    tab.visit(f"review/{case}")
    tab.page.get_by_label("Rationale").fill("Kept in memory")
    tab.visit("beliefs")
    approve(tab, case)
    expect(tab.panel("Decisions")).to_contain_text("Kept in memory")


def test_signing_in_and_deciding_work_over_https(start_testnet, open_tab, tmp_path):
    testnet = start_testnet("--nodes", 1)
    case = ask(testnet, "over TLS")
    certificate, key, config = tmp_path / "tls.pem", tmp_path / "tls.key", testnet.dir / "node0" / "node.toml"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj /CN=hive.test"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    testnet.run("testnet", "down")
    settings = f'[api]\ntls_certificate = "{certificate}"\ntls_key = "{key}"'
    config.write_text(config.read_text().replace("[api]", settings))
    tab = open_tab(testnet, ignore_https_errors=True)
    tab.origin = tab.origin.replace("http:", "https:")
    with subprocess.Popen([binary(), "node", "run", "--home", config.parent], stderr=subprocess.DEVNULL) as node:
        try:
            eventually("the node to be ready", lambda: is_ready(tab.origin))
            tab.sign_in("reviewer")
            approve(tab, case)
            tab.visit("hive")
            expect(tab.panel("This node")).to_contain_text("TLS expiresin 30 days")
        finally:
            node.kill()


def test_signing_in_and_deciding_work_in_firefox(testnet, tmp_path):
    case = ask(testnet, "from Firefox")
    with running_firefox(tmp_path) as firefox:
        firefox.open(testnet.apis[0])
        firefox.type("//input[@type='file']", testnet.dir / "actors" / "admin.key")
        firefox.find("//*[@class='account']//strong[.='admin']")
        with console(testnet, "--link") as (process, printed):
            firefox.follow(printed["link"])
            assert process.wait(timeout=120) == 0
        firefox.find("//*[@class='account']//strong[.='reviewer']")
        firefox.click("//nav/a[.='Review']")
        firefox.find("//h1[.='Review']")
        firefox.click("//a[.='from Firefox']")
        firefox.click("//label[.='Approve']")
        firefox.type("//label[.='Rationale']/textarea", "Typed in Firefox")
        firefox.click("//button[.='Sign and approve']")
        firefox.find("//p[contains(., 'Signed, and certified by the hive')]")
    [decision] = testnet.json("case", "show", case)["decisions"]
    assert (decision["by"], decision["choice"], decision["rationale"]) == ("reviewer", "approve", "Typed in Firefox")
