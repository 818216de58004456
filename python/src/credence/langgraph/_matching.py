"""LangGraph's filters on values, and its conditions on namespaces."""

import operator
from collections.abc import Callable
from typing import Any

from langgraph.store.base import MatchCondition

from ..errors import Invalid

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def passes(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    return all(_passes_one(value, name, operand) for name, operand in wanted.items())


def _passes_one(value: Any, name: str, operand: Any) -> bool:
    if not name.startswith("$"):
        return isinstance(value, dict) and passes(value.get(name), operand)
    if name not in _COMPARISONS:
        raise Invalid(f"a filter has no operator {name}: use {', '.join(_COMPARISONS)}")
    try:
        return bool(_COMPARISONS[name](value, operand))
    except TypeError:
        # A field that is missing, or of another type, is neither greater nor less.
        return False


def meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    spare = len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[spare:]
    return spare >= 0 and all(wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=False))
