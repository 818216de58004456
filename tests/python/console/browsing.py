"""A person's browser, pointed at a testnet's console."""

import json
import re
import shutil
import time
from collections.abc import Callable, Iterable
from typing import Any

from playwright.sync_api import Browser, BrowserContext, Locator, Page, Playwright, Request, expect

import web
from testnet import Testnet

# Generous, since no test here is about speed.
PATIENCE_MILLIS = 60_000
FOLLOW = """(hash) => location.hash === hash || new Promise((resolve) => {
    addEventListener('hashchange', () => resolve(), { once: true });
    location.hash = hash;
})"""


def launch(playwright: Playwright) -> Browser:
    chromium = shutil.which("chromium")
    if not chromium:
        raise RuntimeError("the console's tests need `chromium` on PATH: install it, or run `make test`")
    return playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


class Tab:
    """Records what a page must never do: throw, break its security policy, or call anywhere but its node."""

    def __init__(self, context: BrowserContext, testnet: Testnet) -> None:
        self.testnet = testnet
        self.origin = testnet.apis[0]
        self.faults: list[str] = []
        self.page: Page = context.new_page()
        self.page.set_default_timeout(PATIENCE_MILLIS)
        self.page.on("pageerror", lambda error: self.faults.append(f"threw {error}"))
        self.page.on("console", lambda message: self._note_message(message.type, message.text))
        self.page.on("request", lambda request: self._note_request(request))

    @property
    def main(self) -> Locator:
        return self.page.get_by_role("main")

    def sign_in(self, actor: str, extension: str = "key") -> None:
        self.page.goto(self.origin)
        self.page.get_by_label("Or choose your key file").set_input_files(
            self.testnet.dir / "actors" / f"{actor}.{extension}"
        )
        self.expect_signed_in(actor)

    def expect_signed_in(self, actor: str) -> None:
        expect(self.page.locator(".account strong")).to_have_text(actor)
        expect(self.main).to_have_attribute("aria-busy", "false")

    def visit(self, address: str) -> None:
        """Goes there as a link would, and waits until it is drawn."""
        self.page.evaluate(FOLLOW, f"#/{address}")
        expect(self.main).to_have_attribute("aria-busy", "false")

    def panel(self, title: str) -> Locator:
        return self.main.locator("section", has=self.page.get_by_role("heading", name=title, exact=True))

    def row(self, text: str) -> Locator:
        return self.main.get_by_role("row").filter(has=self.page.get_by_role("rowheader", name=text))

    def figure(self, label: str) -> Locator:
        return self.main.locator(".figures > div", has=self.page.get_by_text(label, exact=True)).locator("strong")

    def rows(self) -> Locator:
        """The link that heads each row of the page's tables."""
        return self.main.get_by_role("rowheader").get_by_role("link")

    def link(self, name: str) -> Locator:
        return self.main.get_by_role("link", name=name)

    @property
    def warning(self) -> Locator:
        """That the page may be out of date."""
        return self.main.locator(".warning")

    def _note_message(self, kind: str, text: str) -> None:
        # Chromium logs every answer that is not a success, and some tests provoke them.
        if kind == "error" and not text.startswith("Failed to load resource"):
            self.faults.append(f"logged {text}")

    def _note_request(self, request: Request) -> None:
        if request.is_navigation_request() or request.url.removeprefix("blob:").startswith(f"{self.origin}/"):
            return
        # Before it follows a sign-in link, a page asks whether `credence console` still listens.
        if not re.fullmatch(r"http://127\.0\.0\.1:\d+/", request.url):
            self.faults.append(f"called {request.url}")


def get(testnet: Testnet, route: str) -> Any:
    """As an agent."""
    return web.request("GET", testnet.apis[0] + route, headers={"Authorization": f"Bearer {testnet.token}"}).json()


def post(testnet: Testnet, route: str, body: dict[str, Any], token: str | None = None) -> Any:
    """As an agent."""
    headers = {"Authorization": f"Bearer {token or testnet.token}"}
    answer = web.request("POST", testnet.apis[0] + route, content=json.dumps(body), headers=headers)
    assert answer.is_success, answer.text
    return answer.json()


def ask(testnet: Testnet, key: str, **fields: Any) -> str:
    """Opens a case whose change is `key`, and gives its id."""
    return str(post(testnet, "/v1/cases?wait=0", {"key": key, "kind": "resize", "change": key, **fields})["id"])


def send_all(testnet: Testnet, beliefs: Iterable[dict[str, Any]], *options: str) -> list[str]:
    """Waits for their verdicts, and gives their ids."""
    file = testnet.dir / "beliefs.jsonl"
    file.write_text(json_lines(beliefs))
    return [json.loads(line)["id"] for line in testnet.run("--json", "validate", "--file", file, *options).splitlines()]


def json_lines(rows: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def set_facts(testnet: Testnet, facts: Iterable[dict[str, Any]]) -> None:
    """In one step, so that no judge reads half of them."""
    draft = testnet.facts.with_suffix(".new")
    draft.write_text(json_lines(facts))
    draft.replace(testnet.facts)


def eventually(what: str, look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_MILLIS / 1000
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found
