"""What can go wrong. Each message names the cause and the fix."""


class CredenceError(Exception):
    """The base of every error that this package raises."""


class Invalid(CredenceError, ValueError):
    """A value breaks a rule. Nothing was sent."""


class SetupError(CredenceError):
    """The client's own folder, files or settings are at fault."""


class Unsound(CredenceError):
    """A certificate, or a node's answer, does not prove what it says."""


class Refused(CredenceError):
    """The hive understood the request and will not carry it out. `code` is that of the HTTP API."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail

    @property
    def is_overload(self) -> bool:
        """Whether the same request can succeed later."""
        return self.code in ("busy", "rate-limited")


class Unreachable(CredenceError):
    """Every node is down, or gave an answer that cannot be trusted."""


class TimedOut(Unreachable):
    """Nodes are there, but none served the request in time. It may still take effect, and is safe to repeat."""
