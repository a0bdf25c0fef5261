"""Running jobs without an event loop: in the caller's thread, or in a worker's."""

import inspect
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from fsmgen.durable.dispatch import Shift
from fsmgen.durable.jobs import Claim
from fsmgen.durable.leases import logger
from fsmgen.runtime.context import working_on


def drain(shift: Shift) -> None:
    while (claim := shift.turn()) or shift.is_busy:
        if claim:
            _run(shift, claim, shift.abandon)


@contextmanager
def working(shift: Shift, concurrency: int, poll: float) -> Iterator[None]:
    """Work in the background during the block, then wait for the jobs that have begun."""
    calls: queue.SimpleQueue[None] = queue.SimpleQueue()
    stopping = threading.Event()

    def wake(_: object = None) -> None:
        if calls.empty():
            calls.put(None)

    def run(claim: Claim) -> None:
        try:
            # The worker lives on, so it waits for the lease rather than spin.
            _run(shift, claim, shift.engine.leases.drop)
        except BaseException:
            logger.exception("a job was left unfinished, and will be run again")

    def work() -> None:
        running: list[Future[None]] = []
        with ThreadPoolExecutor(concurrency, "fsmgen-job") as pool:
            while not stopping.is_set():
                running = [each for each in running if not each.done()]
                try:
                    if claim := shift.turn(has_room=len(running) < concurrency):
                        running.append(pool.submit(run, claim))
                        running[-1].add_done_callback(wake)
                    pause = 0.0 if shift.is_busy else shift.pause(poll)
                except Exception as error:
                    logger.error("the worker will try again: %s", error)
                    pause = poll
                with suppress(queue.Empty):
                    calls.get(timeout=pause)

    thread = threading.Thread(target=work, name="fsmgen-worker", daemon=True)
    shift.engine.wakers.add(wake)
    thread.start()
    try:
        yield
    finally:
        shift.engine.wakers.discard(wake)
        stopping.set()
        wake()
        thread.join()


def _run(shift: Shift, claim: Claim, on_exit: Callable[[Claim], None]) -> None:
    result, failure = None, None
    try:
        with working_on(claim):
            result = claim.job.effect._call(claim.ledger.actions)
        if inspect.iscoroutine(result):
            result.close()
            name = claim.job.effect.NAME
            raise TypeError(f"{name} is async, so it needs an AsyncStore")
    except Exception as error:
        failure = error
    except KeyboardInterrupt:
        shift.give_back(claim)
        raise
    except BaseException:
        on_exit(claim)
        raise
    shift.finish(claim, result, failure)
