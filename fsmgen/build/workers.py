"""Compile, format and type-check specs, on all the cores."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from itertools import repeat

from fsmgen.build.cache import digest
from fsmgen.build.errors import Failure, has_errors
from fsmgen.build.products import Product, fault, formatted, produce
from fsmgen.build.settings import Settings
from fsmgen.build.survey import Job
from fsmgen.typecheck.subject import Subject, Verdict

Tick = Callable[[str], None]
CheckTypes = Callable[[Sequence[Subject], Callable[[], None]], list[Verdict]]

# mypy is one process, and more workers than this only wait for it.
_MOST_WORKERS = 8
_QUIET_SECONDS = 1


def work(
    jobs: Sequence[Job],
    settings: Settings,
    check_types: CheckTypes | None,
    *,
    format_modules: bool,
) -> list[tuple[Product, Verdict | None]]:
    """Each job's product. black runs in other processes while mypy runs in this one."""
    stages = 1 + bool(check_types) + format_modules
    with _pool(len(jobs)) as pool, _progress(stages * len(jobs)) as tick:
        compiling = pool.map(
            produce,
            [job.unit for job in jobs],
            [job.text for job in jobs],
            [job.record for job in jobs],
            repeat(settings),
        )
        if check_types:
            import_module("fsmgen.typecheck.checker")  # mypy loads meanwhile.
        products = []
        for product in compiling:
            products.append(product)
            tick("compiling")
        subjects = {
            index: product.subject
            for index, product in enumerate(products)
            if product.subject
        }
        formatting = {}
        if format_modules and not any(has_errors(each.findings) for each in products):
            for index, subject in subjects.items():
                kept = jobs[index].module_for(digest(subject.draft.text))
                if kept is None:
                    formatting[index] = pool.submit(formatted, subject.draft.text)
                else:
                    products[index].texts[jobs[index].files[0]] = kept
        verdicts = {}
        if check_types and subjects:
            found = check_types(list(subjects.values()), lambda: tick("checking types"))
            verdicts = dict(zip(subjects, found, strict=True))
        if not any(has_errors(each.findings) for each in verdicts.values()):
            for index, future in formatting.items():
                try:
                    products[index].texts[jobs[index].files[0]] = future.result()
                except ValueError as error:
                    products[index].findings.append(fault(jobs[index].unit, error))
                tick("formatting")
    return [(product, verdicts.get(index)) for index, product in enumerate(products)]


@contextmanager
def _pool(jobs: int) -> Iterator[Executor]:
    size = min(jobs, os.cpu_count() or 1, _MOST_WORKERS)
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(size, initializer=_serve_parent)
    try:
        with _ctrl_c_postponed():
            pool.submit(int)  # The first job starts the workers.
        yield pool
    except BrokenExecutor:
        raise Failure("a worker process was killed, perhaps for memory") from None
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _ctrl_c_postponed() -> Iterator[None]:
    """Python drops an exception that is raised in the hooks around a fork."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


@contextmanager
def _progress(steps: int) -> Iterator[Tick]:
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # Its thread would be unsafe to fork with.
    layout = "{desc:<15} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(
        total=steps, bar_format=layout, delay=_QUIET_SECONDS, leave=False, miniters=1
    ) as bar:

        def tick(stage: str) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update()

        yield tick
