"""Chat with the shop's agent: python -m examples.customer_service

Customer `ada` has the orders ORD-1001 to ORD-1004. The shop and the conversation are kept
in SQLite files, so the chat goes on where it was, even after a crash.
"""

import argparse
import contextlib
import io
import os
import sys
import time
import unicodedata
from pathlib import Path

from examples.customer_service.desk import Desk
from examples.customer_service.shop import Shop
from fsmgen.agents import Model, NotConfigured
from fsmgen.durable import DuplicateInstance, Instances, Store
from generated import customer_service as machine


def encoder() -> Model | None:
    if name := os.environ.get("OPENAI_EMBEDDING_MODEL"):
        return Model(os.environ.get("OPENAI_EMBEDDING_BASE_URL"), name)
    return None


def say(text: str) -> None:
    """A model's words must not drive the terminal."""
    shown = (c for c in text if c in "\n\t" or unicodedata.category(c) != "Cc")
    print("".join(shown), flush=True)


def finish_work(chats: Instances[machine.State, machine.Event], id: str) -> None:
    """Work that a killed process had begun is ours once its lease has run out."""
    state = chats.settle(id)
    while any(not job.error for job in chats.pending(id)):
        time.sleep(0.2)
        state = chats.settle(id)
    if isinstance(state, machine.HumanHandover):
        print("(Messages now go to the staff; --release ends that.)", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customer", default="ada")
    parser.add_argument("--data", type=Path, default=Path(".example-data"))
    parser.add_argument("--release", action="store_true", help="end a handover")
    args = parser.parse_args()
    try:
        model, embeddings = Model(), encoder()
    except NotConfigured as error:
        sys.exit(str(error))

    args.data.mkdir(parents=True, exist_ok=True)
    desk = Desk(Shop(args.data / "shop.db"), model, say, embeddings)
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    with model, Store(args.data / "chats.db", lease=3) as store:
        chats, id = store.machine(machine, desk), args.customer
        try:
            chats.start(id, machine.start(customer=args.customer))
        except DuplicateInstance:
            pass
        except ValueError as error:
            parser.error(f"--customer: {error}")
        if args.release:
            chats.send(id, machine.ReleaseEvent())
        if sys.stdin.isatty():
            print('Try "Where is ORD-1002?" or "Refund ORD-1001". Ctrl-D leaves.')
        finish_work(chats, id)
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            while True:
                if text := input("> " if sys.stdin.isatty() else "").strip():
                    chats.send(id, machine.MessageEvent(text))
                    finish_work(chats, id)


if __name__ == "__main__":
    main()
