"""One HTTP exchange with one node."""

import asyncio
import ipaddress
import ssl
from typing import TypeVar

import aiohttp
import msgspec
from yarl import URL

from ._settings import Settings
from .credentials import Key
from .errors import Refused, SetupError, Unsound

# How far past its due time an answer may be before it is given up.
_OVERDUE_SECONDS = 5
_ANSWER_BYTES = 64 << 20
# The longest `Retry-After` that a node gives. None that is longer is honoured, or one node could silence a client.
_LONGEST_PAUSE_SECONDS = 10

T = TypeVar("T")


class Down(Exception):
    """The node cannot be reached."""


class Stalled(Exception):
    """The node is there, but cannot serve the request yet. `refusal` is set if that is for load."""

    def __init__(self, cause: str, retry_after: float = 0, refusal: Refused | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.refusal = refusal


# Why one node's answer is of no use.
FAULTS = (Down, Stalled, Unsound, Refused)


class _Problem(msgspec.Struct):
    code: str
    detail: str


class Connections:
    """A pool for each event loop, since a connection belongs to the loop that opened it."""

    def __init__(self) -> None:
        self._sessions: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}

    def session(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            connector = aiohttp.TCPConnector(limit=0)
            timeout = aiohttp.ClientTimeout(sock_connect=5)
            self._sessions[loop] = aiohttp.ClientSession(
                connector=connector, timeout=timeout, cookie_jar=aiohttp.DummyCookieJar(), auto_decompress=False
            )
        return self._sessions[loop]

    async def close(self) -> None:
        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            await session.close()


class Node:
    def __init__(self, address: str, settings: Settings, connections: Connections) -> None:
        try:
            url = URL(address)
            is_safe = url.scheme == "https" or (url.scheme == "http" and _is_loopback(url.host or ""))
            self._tls = ssl.create_default_context(cafile=settings.ca) if settings.ca else True
        except (ValueError, OSError) as cause:
            raise SetupError(f"cannot use the node {address!r} or its CA file: {cause}") from None
        if not (is_safe and url.host):
            raise SetupError(f"{address!r} must start with https://, or with http:// on loopback")
        self.address = str(url).rstrip("/")
        host = url.host.rstrip(".")
        # Equal for two addresses that only spell one place differently.
        self.place = ("localhost" if host in ("127.0.0.1", "::1") else host, url.port, url.path.rstrip("/"))
        self._settings = settings
        self._connections = connections

    async def ask(self, target: str, answer: type[T], due: float, body: bytes | None = None) -> T:
        """GETs `target`, or POSTs `body` there. `due` is how long the request asks the node to wait."""
        _, json = await self.exchange(target, due, body)
        return parse(json, answer)

    async def exchange(self, target: str, due: float, body: bytes | None = None) -> tuple[int, bytes]:
        """A successful status and its body. Anything else is raised as one of `FAULTS`."""
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        credential = self._settings.credential
        if not isinstance(credential, Key):
            headers["Authorization"] = f"Bearer {credential}"
        elif body is None:
            headers["Authorization"] = credential.sign_read(self._settings.network.hive, target)
        # A signed read covers the target exactly as it is sent.
        url, method = URL(self.address + target, encoded=True), "GET" if body is None else "POST"
        session, json = self._connections.session(), bytearray()
        try:
            async with (
                asyncio.timeout(due + _OVERDUE_SECONDS),
                session.request(method, url, data=body, headers=headers, ssl=self._tls, allow_redirects=False) as reply,
            ):
                async for piece in reply.content.iter_any():
                    json += piece
                    if len(json) > _ANSWER_BYTES:
                        raise Unsound(f"it is over {_ANSWER_BYTES} bytes")
        except aiohttp.ClientError as cause:
            raise Down(str(cause) or type(cause).__name__) from None
        except TimeoutError:
            raise Stalled("it did not answer") from None
        if reply.status not in (200, 202):
            raise _fault(reply.status, bytes(json), reply.headers.get("Retry-After", ""))
        return reply.status, bytes(json)


def parse(json: bytes, answer: type[T]) -> T:
    try:
        return msgspec.json.decode(json, type=answer)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as cause:
        raise Unsound(f"it is malformed: {cause}") from None


def _fault(status: int, json: bytes, retry_after: str) -> Exception:
    pause = min(float(retry_after) if retry_after.isdecimal() else 1, _LONGEST_PAUSE_SECONDS)
    try:
        problem = parse(json, _Problem)
    except Unsound:
        # A proxy's page.
        cause = f"it answered {status}, and not as a Credence node does"
        return Stalled(cause, pause) if status == 429 or status >= 500 else Down(cause)
    refusal = Refused(problem.code, problem.detail)
    if status == 429:
        return Stalled(problem.detail, pause, refusal)
    return Stalled(problem.detail, pause) if status >= 500 else refusal


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
