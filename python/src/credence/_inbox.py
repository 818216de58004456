"""What a validator owes, on the word of more nodes than may lie."""

import asyncio
from collections import Counter
from collections.abc import Sequence

import msgspec

from ._hive import Faults, Hive, abandon
from ._node import FAULTS
from .certificates import check_statement
from .errors import Unsound
from .models import Assignment


class Inbox(msgspec.Struct):
    validator: str
    assignments: list[Assignment]


async def read(hive: Hive, wait: int) -> Inbox:
    """An assignment carries no proof, and a false one could make a validator open its sealed ballot early."""
    liars = min(hive.liars, (len(hive.nodes) - 1) // 2)
    target = f"/v1/assignments?wait={wait}"
    running = {asyncio.create_task(node.ask(target, Inbox, wait)): node for node in hive.nodes}
    inboxes: list[Inbox] = []
    faults: Faults = {}
    try:
        while running:
            for task in (await asyncio.wait(running, return_when="FIRST_COMPLETED"))[0]:
                node = running.pop(task)
                try:
                    inboxes.append(task.result())
                except FAULTS as fault:
                    faults[node] = fault
            agreed = _listed_by_more_than(liars, inboxes)
            if agreed and (agreed.assignments or len(inboxes) >= len(hive.nodes) - liars or not running):
                return agreed
    finally:
        abandon(running)
    raise hive.explain(faults)


def _listed_by_more_than(liars: int, inboxes: Sequence[Inbox]) -> Inbox | None:
    names = [name for name, count in Counter(inbox.validator for inbox in inboxes).items() if count > liars]
    if not names:
        return None
    listed = [{msgspec.json.encode(it, order="deterministic"): it for it in inbox.assignments} for inbox in inboxes]
    counts = Counter(json for inbox in listed for json in inbox)
    agreed = {json: it for inbox in listed for json, it in inbox.items() if counts[json] > liars}
    return Inbox(names[0], list(filter(_says_what_its_id_does, agreed.values())))


def _says_what_its_id_does(assignment: Assignment) -> bool:
    """A ballot names a belief by its id, so a swapped text would turn an honest vote onto another belief."""
    own = assignment.context if assignment.own_context is None else assignment.own_context
    try:
        check_statement(msgspec.structs.replace(assignment, context=own), assignment.belief)
    except Unsound:
        return False
    return True
