"""A LangGraph graph whose long-term memory the hive checks."""

from typing import TypedDict

from langgraph.graph import START, StateGraph

from credence.langgraph import CredenceStore


class State(TypedDict):
    heard: list[str]
    known: list[str]


store = CredenceStore()


def remember(state: State) -> None:
    for number, sentence in enumerate(state["heard"]):
        store.put(("memories", "kim"), str(number), {"text": sentence})


def answer(state: State) -> dict[str, list[str]]:
    found = store.search(("memories", "kim"), query="billing queue")
    return {"known": [f"{item.status}: {item.value['text']}" for item in found]}


graph = StateGraph(State).add_sequence([remember, answer]).add_edge(START, "remember").compile(store=store)
print(graph.invoke({"heard": ["The billing queue is RabbitMQ", "The billing queue is Kafka"], "known": []})["known"])
