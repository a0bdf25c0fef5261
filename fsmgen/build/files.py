"""Reading and writing text files, with failures that name the file and the cause."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from fsmgen.build.errors import Failure

MAX_FILE_BYTES = 64 * 2**20
TEMPORARY_SUFFIX = ".fsmgen-tmp"


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with no BOM and with `\\n` for line ends."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Failure(f"cannot read {shown(path)}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise Failure(f"{shown(path)} is larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Failure(
            f"{shown(path)}:{line}: this is not UTF-8 text",
            hint="save the file as UTF-8",
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, text: str) -> None:
    """Readers see the old text or the new. Links and permissions are kept."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{os.urandom(8).hex()}{TEMPORARY_SUFFIX}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(temporary, "x", encoding="utf-8", newline="\n") as file:
            file.write(text)
        if target.is_file():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        raise Failure(f"cannot write {shown(path)}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def absolute(path: Path | str) -> Path:
    """`path` with no `..` in it. A link keeps its own name."""
    return Path(os.path.abspath(path))


def shown(path: Path | str) -> str:
    """`path` for a message: from the working folder, if it lies below that."""
    full, here = absolute(path), Path.cwd()
    return (full.relative_to(here) if full.is_relative_to(here) else full).as_posix()
