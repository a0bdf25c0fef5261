"""A lease names its process, so that a restart need not wait for a dead worker's leases.

Only a SQLite store can use that, since all its workers are on one host. In any doubt the
holder counts as alive, and its lease runs out as usual.
"""

import os
import secrets
import sys
from contextlib import suppress
from functools import cache


def new_lease() -> str:
    process = os.getpid()
    return f"{_namespace(process)}:{process}:{secrets.token_hex(8)}"


def has_died(lease: object) -> bool:
    """Whether the process of this host that took `lease` is certainly gone."""
    namespace, _, rest = str(lease).partition(":")
    if not namespace or namespace != _namespace(os.getpid()):
        return False
    with suppress(OSError, ValueError, OverflowError):
        try:
            os.kill(int(rest.partition(":")[0]), 0)
        except ProcessLookupError:
            return True
    return False


@cache
def _namespace(process: int) -> str:
    """Each container numbers its processes for itself. Empty if that cannot be told."""
    if sys.platform == "linux":
        with suppress(OSError):
            return str(os.stat("/proc/self/ns/pid").st_ino)
    return ""
