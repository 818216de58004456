"""The answer of `recall`, and what a client can check of it."""

from collections.abc import Iterable, Sequence

from .models import Belief, Status

# The statuses that `unchecked=True` adds.
UNCHECKED: tuple[Status, ...] = ("inconclusive", "pending")


class Recalled(list[Belief]):
    """One page of beliefs, best first. The counts are one node's word.

    `total` is how many results there are on all pages. `unchecked` is how many of the agent's own unchecked memories
    match too, which `unchecked=True` adds.
    """

    def __init__(self, results: Iterable[Belief] = (), total: int = 0, unchecked: int = 0) -> None:
        super().__init__(results)
        self.total, self.unchecked = total, unchecked


def statuses_asked(include: Sequence[Status], *, unchecked: bool, is_dated: bool) -> set[Status]:
    asked: set[Status] = {"confirmed", *include, *(UNCHECKED if unchecked else ())}
    # At an earlier time, an unchecked belief may not have been superseded yet.
    if is_dated and "inconclusive" in asked:
        asked.add("superseded")
    return asked
