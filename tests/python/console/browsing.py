"""A person's browser, pointed at a testnet's console."""

import json
import shutil
from typing import Any

import httpx
from playwright.sync_api import Browser, BrowserContext, Locator, Page, Playwright, expect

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
        self.page.on("request", lambda request: self._note_request(request.url, request.is_navigation_request()))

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

    def _note_message(self, kind: str, text: str) -> None:
        # Chromium logs every answer that is not a success, and some tests provoke them.
        if kind == "error" and not text.startswith("Failed to load resource"):
            self.faults.append(f"logged {text}")

    def _note_request(self, url: str, is_navigation: bool) -> None:
        if not is_navigation and not url.removeprefix("blob:").startswith(f"{self.origin}/"):
            self.faults.append(f"called {url}")


def post(testnet: Testnet, route: str, body: dict[str, Any], token: str | None = None) -> Any:
    """As an agent."""
    headers = {"Authorization": f"Bearer {token or testnet.token}"}
    answer = httpx.post(testnet.apis[0] + route, content=json.dumps(body), headers=headers, timeout=120)
    assert answer.is_success, answer.text
    return answer.json()
