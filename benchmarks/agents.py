"""A chat turn's own overhead, beside the same graph in LangGraph.

The graph is specs/search_chat.fsm: five nodes, then a write of the trimmed history. Both
sides get the same instant model, a function, and remember the same turns. Times are CPU
time, for turns of three sizes. fsmgen takes every turn. LangGraph, whose checkpoints of
1,000 turns take gigabytes, starts just before each mark with the history so far.

"with client" adds fsmgen's HTTP client and a streamed answer from a transport with no
network. LangGraph has no client in any row, so httpx's own time is taken off.

On SQLite both use synchronous=FULL. fsmgen stores the question before it asks the model,
and so does LangGraph by default. With durability="exit" LangGraph writes only once, when
the turn is over, and a crash loses the turn.
"""

import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypedDict

import httpx
from harness import Results
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

sys.path.insert(0, str(Path(__file__).parents[1]))

from fsmgen.agents import Message, Model, trim  # noqa: E402
from fsmgen.agents.nodes import Nodes  # noqa: E402
from fsmgen.durable import Store  # noqa: E402
from fsmgen.runtime import Runner  # noqa: E402
from generated import search_chat  # noqa: E402

TURN_BYTES = (10, 200, 2000)
MARKS = (100, 1000)
# Each figure is the median of this many turns, up to its mark.
SAMPLE = 30
BURST = 10
URL = "http://localhost/v1"


class OverHttp(Nodes):
    def reply(self, text):
        self.answer = text

    def report_failure(self, node, error, message):
        raise RuntimeError(message)


class Instant(OverHttp):
    """In every row, the model answers with a text as long as the question."""

    def tool_generation(self, messages, how):
        return [Message("assistant", messages[-1].content)]


def instant_server(text):
    chunk = f'{{"choices": [{{"delta": {{"content": "{text}"}}}}]}}'
    body = f"data: {chunk}\n\ndata: [DONE]\n\n".encode()
    headers = {"content-type": "text/event-stream"}
    return httpx.MockTransport(
        lambda request: httpx.Response(200, headers=headers, content=body)
    )


def bare_request(client):
    url = httpx.URL(URL)
    return lambda text: client.post(url, content=b"{}").content and text


def in_memory(actions):
    runner = Runner(search_chat, actions, search_chat.start())

    def turn(text):
        runner.send(search_chat.UserInputEvent(text))
        return vars(actions).pop("answer")

    return turn


def stored(store):
    actions = Instant(None)
    chats = store.machine(search_chat, actions)
    chats.start("chat", search_chat.start())

    def turn(text):
        chats.send("chat", search_chat.UserInputEvent(text))
        chats.settle("chat")
        return vars(actions).pop("answer")

    return turn


class Chat(TypedDict, total=False):
    question: str
    history: list
    asked: list
    prompt: list
    findings: list
    transcript: list
    answer: str


def as_dicts(messages):
    return [{"role": each.role, "content": each.content} for each in messages]


def langgraph(text, turns_so_far, checkpointer=None, durability=None):
    """Its messages are dicts, which its checkpoints encode fastest."""
    start = search_chat.start().context.history
    system = as_dicts(start)
    # Every turn has the same size, so the peer trims with a slice, at no cost.
    pair = [Message("user", text), Message("assistant", text)]
    limits = search_chat.HISTORY_TOKENS, search_chat.HISTORY_MESSAGES
    kept = len(trim(start + pair * max(MARKS), *limits)) - 1
    history = system + as_dicts(pair * turns_so_far)[-kept:]

    def answer(chat):
        transcript = chat["transcript"]
        return {
            "answer": transcript[-1]["content"],
            "history": system + transcript[1:][-kept:],
        }

    nodes = {
        "ask": lambda chat: {"asked": [{"role": "user", "content": chat["question"]}]},
        "insert": lambda chat: {"prompt": chat.get("history", history) + chat["asked"]},
        "generate": lambda chat: {"findings": [{"role": "assistant", "content": text}]},
        "join": lambda chat: {"transcript": chat["prompt"] + chat["findings"]},
        "last": answer,
    }
    graph = StateGraph(Chat).add_sequence(list(nodes.items()))
    graph = graph.add_edge(START, "ask").add_edge("last", END).compile(checkpointer)
    config = {"configurable": {"thread_id": "chat"}}
    remembered = {}

    def turn(text):
        if checkpointer:
            result = graph.invoke({"question": text}, config, durability=durability)
        else:
            result = graph.invoke({"question": text, **remembered})
            remembered["history"] = result["history"]
        return result["answer"]

    return turn


def measure(contenders, text):
    """They take turns, so that a noisy moment falls on all of them."""
    times = {key: [] for key in contenders}
    for _ in range(SAMPLE // BURST):
        for key, turn in contenders.items():
            for _ in range(BURST):
                started = time.process_time()
                assert turn(text) == text
                times[key].append(time.process_time() - started)
    return {key: statistics.median(each) for key, each in times.items()}


def conversations(text, so_far, stack):
    """Each contender, after `so_far` turns."""
    enter = stack.enter_context
    folder = Path(enter(tempfile.TemporaryDirectory()))
    server = instant_server(text)
    model = enter(Model(URL, "instant", api_key="", transport=server))

    def saver(name):
        database = sqlite3.connect(folder / name, check_same_thread=False)
        enter(closing(database)).execute("PRAGMA synchronous = FULL")
        return SqliteSaver(database)

    ours = {
        "fsmgen": in_memory(Instant(None)),
        "fsmgen with client": in_memory(OverHttp(model)),
        "fsmgen on SQLite": stored(enter(Store(folder / "ours.db"))),
    }
    for turn in ours.values():
        for _ in range(so_far):
            turn(text)
    return ours | {
        "httpx alone": bare_request(enter(httpx.Client(transport=server))),
        "LangGraph": langgraph(text, so_far),
        "LangGraph on SQLite": langgraph(text, so_far, saver("default.db")),
        "LangGraph on SQLite, at exit": langgraph(
            text, so_far, saver("exit.db"), "exit"
        ),
    }


def times_at_marks(text):
    with ExitStack() as stack:
        at = {mark: conversations(text, mark - SAMPLE, stack) for mark in MARKS}
        names = list(at[MARKS[0]])
        turns = {(name, mark): at[mark][name] for name in names for mark in MARKS}
        times = measure(turns, text)
    return {mark: {name: times[name, mark] for name in names} for mark in MARKS}


def main():
    results = Results("agents")
    runs = {size: times_at_marks("a" * (size // 2)) for size in TURN_BYTES}
    rows = []
    for size, times in runs.items():
        for mark, row in times.items():
            results.figures(f"{size:,} B, turn {mark:,}", row, "µs")
            own = row["fsmgen with client"] - row["httpx alone"]
            rows.append({**row, "fsmgen with client, less httpx": own})
    for ours, theirs in [
        ("fsmgen", "LangGraph"),
        ("fsmgen with client, less httpx", "LangGraph"),
        ("fsmgen on SQLite", "LangGraph on SQLite"),
        ("fsmgen on SQLite", "LangGraph on SQLite, at exit"),
    ]:
        worst = max(row[ours] / row[theirs] for row in rows)
        results.at_most(f"worst of {ours} / {theirs}", worst, 0.2)
    for name in ("fsmgen", "fsmgen with client", "fsmgen on SQLite"):
        worst = max(times[1000][name] / times[100][name] for times in runs.values())
        results.at_most(f"{name}: worst of turn 1,000 / turn 100", worst, 2)
    results.finish()


if __name__ == "__main__":
    main()
