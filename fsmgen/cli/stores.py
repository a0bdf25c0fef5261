"""How the operators' commands reach a store: by its location, or through the application.

Neither argument is ever quoted back unchecked, because a URL may hold a password.
"""

import argparse
import asyncio
import inspect
import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Coroutine, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, TypeVar, cast

from fsmgen.build.errors import Failure, UsageError
from fsmgen.build.loading import make_importable
from fsmgen.build.settings import load_settings
from fsmgen.diagnostics import closest
from fsmgen.durable import AsyncStore, Store, StoreError, catalog
from fsmgen.durable.connecting import database_at
from fsmgen.durable.database import Database

T = TypeVar("T")

_APP_NAME = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*(\.\w+)*")
_APP_HINT = (
    "name your Store or AsyncStore, or a function that returns it, as in shop:store"
)


def add_store_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "store",
        metavar="STORE",
        help="a SQLite file, a postgresql:// URL, or your store as MODULE:NAME",
    )
    parser.add_argument(
        "--machine", metavar="NAME", help="only this machine, named as in its header"
    )


@contextmanager
def opened(args: argparse.Namespace) -> Iterator[tuple[Database, list[str]]]:
    """The database, which must exist, and the names of the chosen machines in it."""
    try:
        with _database(args.store) as database:
            machines = database.read(catalog.machines)
            if args.machine is not None:
                if args.machine not in machines:
                    raise _unknown_machine(args.machine, machines)
                machines = [args.machine]
            yield database, machines
    except (StoreError, ValueError) as error:
        raise Failure(str(error)) from error


@contextmanager
def _database(name: str) -> Iterator[Database]:
    if _APP_NAME.fullmatch(name) and not os.path.exists(name):
        with application(name) as app:
            yield app.store._engine.database
    else:
        with closing(database_at(name, create=False)) as database:
            yield database


def owner_of(id: str, database: Database, machines: list[str]) -> str:
    """The one machine that has an instance `id`."""
    owners = database.read(lambda c: [m for m in machines if catalog.has(c, m, id)])
    if not owners:
        hint = "`fsmgen instances` lists them"
        raise Failure(f"there is no instance {id!r}", hint=hint)
    if len(owners) > 1:
        problem = f"{' and '.join(owners)} each have an instance {id!r}"
        raise UsageError(problem, hint=f"choose one, as in --machine {owners[0]}")
    return owners[0]


def _unknown_machine(name: str, known: list[str]) -> Failure:
    match = closest(name, known)
    hint = f"did you mean `{match}`?" if match else f"it has: {', '.join(known)}"
    return Failure(f"the store has no machine {name!r}", hint=hint if known else None)


class Application(NamedTuple):
    """The application's own store, with its machines and actions."""

    store: Store | AsyncStore
    loop: asyncio.Runner

    def wait(self, result: Coroutine[Any, Any, T] | T) -> T:
        """What a method of either kind of store comes to."""
        return _awaited(result, self.loop)


def add_application_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "application",
        metavar="MODULE:NAME",
        help="your Store or AsyncStore, or a function that returns it, "
        "with its machines added (NAME defaults to store)",
    )


@contextmanager
def application(name: str) -> Iterator[Application]:
    """Import the application's store, and close it afterwards."""
    with asyncio.Runner() as loop:
        app = Application(_import_store(name, loop), loop)
        try:
            if not app.store.machines:
                hint = "call `store.machine(module, actions)` for each of them"
                raise Failure(f"{name} has no machines", hint=hint)
            if isinstance(app.store, AsyncStore):
                loop.run(app.store.__aenter__())
            yield app
        except StoreError as error:
            raise Failure(str(error)) from error
        finally:
            app.wait(app.store.close())


def _import_store(name: str, loop: asyncio.Runner) -> Store | AsyncStore:
    module, _, attribute = name.partition(":")
    if module.endswith(".py"):
        module = os.path.normpath(module.removesuffix(".py")).replace(os.sep, ".")
    elif not attribute and not module.isidentifier():
        # More likely a database than a module.
        module = ""
    name = f"{module}:{attribute or 'store'}"
    if not _APP_NAME.fullmatch(name):
        problem = "expected MODULE:NAME, because this command runs your code"
        raise UsageError(problem, hint=_APP_HINT)
    make_importable(load_settings())
    try:
        found = pkgutil.resolve_name(name)
        if inspect.isfunction(found):
            found = _awaited(found(), loop)
    except Exception as error:
        problem = f"loading {name} raised {type(error).__name__}: {error}"
        raise Failure(problem, hint=_place_of(error) or _APP_HINT) from error
    if not isinstance(found, Store | AsyncStore):
        raise Failure(
            f"{name} is not a store: its type is {type(found).__name__}", hint=_APP_HINT
        )
    return found


def _place_of(error: Exception) -> str | None:
    """The innermost line of the application that `error` passed through."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("fsmgen", *sys.stdlib_module_names):
            return f"it was raised at {frame.f_code.co_filename}:{line}"
    return None


def _awaited(result: Coroutine[Any, Any, T] | T, loop: asyncio.Runner) -> T:
    if inspect.iscoroutine(result):
        return cast(T, loop.run(result))
    return cast(T, result)
