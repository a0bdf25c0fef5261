"""`fsmgen work`: run an application's due work until a signal says to stop."""

import argparse
import asyncio
import logging
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from fsmgen.build.errors import Failure, UsageError
from fsmgen.cli.arguments import whole_number
from fsmgen.cli.rendering import counted
from fsmgen.cli.stores import add_application_argument, application
from fsmgen.durable import AsyncStore, Store
from fsmgen.durable.base_store import CONCURRENCY, GRACE, POLL
from fsmgen.runtime import Runaway

EXAMPLE = "fsmgen work shop:store"

# After the grace, for cancelled jobs to be handed back.
_LAST_WORDS = 2.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_application_argument(parser)
    parser.add_argument(
        "--once", action="store_true", help="run what is due now, and exit"
    )
    parser.add_argument(
        "--concurrency",
        type=whole_number,
        default=CONCURRENCY,
        metavar="N",
        help="how many jobs may run at a time (default: %(default)s)",
    )
    parser.add_argument(
        "--poll",
        type=_seconds,
        default=POLL,
        metavar="SECONDS",
        help="how often to look for new work (default: %(default)s)",
    )
    parser.add_argument(
        "--grace",
        type=_seconds,
        default=GRACE,
        metavar="SECONDS",
        help="how long running jobs get after SIGTERM or Ctrl-C (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    if not args.concurrency or not args.poll:
        raise UsageError("--concurrency and --poll must be more than 0")
    with application(args.application) as app:
        # This does nothing if the application has set up logging itself.
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        if args.once:
            try:
                done = app.wait(app.store.run_pending())
            except Runaway as error:
                raise Failure(str(error)) from error
            _say(f"ran {counted(done, 'piece')} of work")
        elif isinstance(app.store, Store):
            _work_in_threads(app.store, args)
        else:
            app.loop.run(_work_on_loop(app.store, args))
    return 0


def _work_in_threads(store: Store, args: argparse.Namespace) -> None:
    # Unlike an Event, this queue is safe to use in a signal handler.
    stops: queue.SimpleQueue[None] = queue.SimpleQueue()
    with (
        _stopped_by_signals(partial(stops.put, None), store, args.grace),
        store.worker(concurrency=args.concurrency, poll=args.poll),
    ):
        stops.get()


async def _work_on_loop(store: AsyncStore, args: argparse.Namespace) -> None:
    stopping = asyncio.Event()
    stop = partial(asyncio.get_running_loop().call_soon_threadsafe, stopping.set)
    with _stopped_by_signals(stop, store, args.grace):
        async with store.worker(
            concurrency=args.concurrency, poll=args.poll, grace=args.grace
        ):
            await stopping.wait()


@contextmanager
def _stopped_by_signals(
    stop: Callable[[], object], store: Store | AsyncStore, grace: float
) -> Iterator[None]:
    """A blocking job cannot be interrupted, so in the end the process exits under it."""
    deadline = threading.Timer(grace + _LAST_WORDS, _abandon)

    def handle(number: int, frame: object) -> None:
        if deadline.is_alive():
            _abandon()
        deadline.start()
        stop()
        _say("stopping once the running jobs end; a second signal stops at once")

    earlier = {n: signal.signal(n, handle) for n in (signal.SIGINT, signal.SIGTERM)}
    _say(f"working for {', '.join(store.machines)}")
    try:
        yield
    finally:
        deadline.cancel()
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _abandon() -> None:
    _say("left jobs unfinished; a worker will run them again when their leases end")
    os._exit(1)


def _say(text: str) -> None:
    """Unbuffered, because a signal may arrive in the middle of another write."""
    with suppress(OSError):
        os.write(2, f"{text}\n".encode())


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(text)) <= 86400:
            return seconds
    raise argparse.ArgumentTypeError("expected a number of seconds, at most a day's")
