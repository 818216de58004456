"""A LangGraph store whose memories the hive validates. It needs the `langgraph` extra."""

from ._items import CheckedItem
from ._store import CredenceStore

__all__ = ["CheckedItem", "CredenceStore"]
