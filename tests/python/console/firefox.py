"""Debian's Firefox, driven by its own Marionette protocol. Playwright drives only a Firefox that it builds itself."""

import json
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from browsing import PATIENCE_MILLIS, eventually


class FirefoxError(Exception):
    pass


class Firefox:
    def __init__(self, connection: socket.socket) -> None:
        self._stream = connection.makefile("rwb")
        self._receive()
        self._call("NewSession")

    def open(self, url: str) -> None:
        self._call("Navigate", url=url)

    def follow(self, url: str) -> None:
        """Does not wait for the page to load, since it may go on to another."""
        self._call("ExecuteScript", script="setTimeout((url) => location.assign(url), 0, arguments[0])", args=[url])

    def find(self, xpath: str) -> str:
        """Waits for an element, and gives its handle."""

        def look() -> Any:
            # It also fails while one page gives way to another.
            with suppress(FirefoxError):
                return self._call("FindElement", using="xpath", value=xpath)["value"]

        [handle] = eventually(xpath, look).values()
        return str(handle)

    def click(self, xpath: str) -> None:
        self._call("ElementClick", id=self.find(xpath))

    def type(self, xpath: str, text: object) -> None:
        self._call("ElementSendKeys", id=self.find(xpath), text=str(text))

    def _call(self, command: str, **parameters: object) -> Any:
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise FirefoxError(f"{command} {parameters}: {error['message']}")
        return result

    def _receive(self) -> Any:
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox has closed"
            length += byte
        return json.loads(self._stream.read(int(length)))


@contextmanager
def running_firefox(profile: Path) -> Iterator[Firefox]:
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        raise RuntimeError("this test needs `firefox-esr` or `firefox` on PATH: install it, or run `make test`")
    # With port 0, Firefox takes a free one and writes it to a file.
    (profile / "user.js").write_text('user_pref("marionette.port", 0);\n')
    port_file = profile / "MarionetteActivePort"
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", str(profile)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = eventually("Firefox to listen", lambda: port_file.exists() and port_file.read_text().strip())
            with socket.create_connection(("127.0.0.1", int(port)), 2 * PATIENCE_MILLIS / 1000) as connection:
                yield Firefox(connection)
        finally:
            process.kill()
