"""The machines of durable.py in LangGraph, Burr and harel, on SQLite.

Each function takes a file and gives a function that takes one step and commits it. All
use WAL and synchronous=FULL, as fsmgen does, and their own fastest way of being called.
"""

import operator
import sqlite3
from typing import Annotated, TypedDict

import burr.core
import burr.core.graph
import harel
from burr.core.persistence import SQLitePersister
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

NEXT = {"Red": "Green", "Green": "Amber", "Amber": "Red"}


def connect(path):
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    return connection


def _langgraph(path, shape, node):
    graph = StateGraph(shape)
    graph.add_node("step", node)
    graph.add_edge(START, "step")
    graph.add_edge("step", END)
    app = graph.compile(checkpointer=SqliteSaver(connect(path)))
    thread = {"configurable": {"thread_id": "one"}}
    # One checkpoint a call, written before it returns.
    return lambda given: app.invoke(given, thread, durability="exit")


def langgraph_light(path, notify):
    class Light(TypedDict):
        colour: str

    def change(light):
        if notify:
            notify()
        return {"colour": NEXT[light.get("colour", "Red")]}

    invoke = _langgraph(path, Light, change)
    return lambda: invoke({})


def langgraph_chat(path):
    class Chat(TypedDict):
        messages: Annotated[list[str], operator.add]

    invoke = _langgraph(path, Chat, lambda chat: {})
    return lambda text: invoke({"messages": [text]})


def _burr(path, action, **state):
    """Gives a function that loads the application by its id, as a request's handler does."""
    persister = SQLitePersister(str(path), connection=connect(path))
    persister.initialize()
    builder = burr.core.graph.GraphBuilder().with_actions(step=action)
    graph = builder.with_transitions(("step", "step")).build()
    return lambda: (
        burr.core.ApplicationBuilder()
        .with_graph(graph)
        .with_identifiers(app_id="one", partition_key="all")
        .initialize_from(persister, True, state, "step")
        .with_state_persister(persister)
        .build()
    )


def burr_light(path, notify, *, loads=True):
    """Unless it `loads`, it only appends, and cannot share an instance with any process."""

    @burr.core.action(reads=["colour"], writes=["colour"])
    def change(state):
        if notify:
            notify()
        return state.update(colour=NEXT[state["colour"]])

    load = _burr(path, change, colour="Red")
    return (lambda: load().step()) if loads else load().step


def burr_chat(path):
    @burr.core.action(reads=["messages"], writes=["messages"])
    def say(state, text):
        return state.append(messages=text)

    load = _burr(path, say, messages=[])
    return lambda text: load().step(inputs={"text": text})


def harel_light(path, notify):
    """With its trace on, which is its history."""
    entry = "on enter notify" if notify else ""
    states = "\n".join(f"state {name} {{ {entry} }}" for name in NEXT)
    moves = "\n".join(f"from {a} to {b} on Change" for a, b in NEXT.items())
    source = f"event Change {{}}\nmachine light {{\ninitial Red\n{states}\n{moves}\n}}"
    actions = {"notify": lambda *_, **__: notify()} if notify else None
    light = harel.definition_from_dsl(source, "light", actions=actions)
    runner = harel.DurableRunner(
        harel.SqliteStore(path), {light.id: light}, trace=True, execution="inline"
    )
    id = runner.create(light.id).id
    return lambda: runner.process(id, harel.Event(kind="Change"))


def bare_insert(path):
    connection = connect(path)
    connection.execute("CREATE TABLE steps (colour TEXT)")

    def insert():
        with connection:
            connection.execute("INSERT INTO steps VALUES ('Red')")

    return insert
