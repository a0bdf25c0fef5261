"""What a store raises, beyond the runtime's `Refused` and `Runaway`."""

from fsmgen.runtime import RunnerError


class StoreError(RunnerError):
    """The base of a store's errors."""


class StorageFailed(StoreError):
    """The database raised `__cause__`.

    Nothing was stored, unless the connection broke during the commit itself. Sending the
    event again with the same key is safe either way.
    """


class NewerFormat(StoreError):
    """A later release of fsmgen has written this database."""


class InstanceError(StoreError):
    """Something is wrong with one instance. The others are not affected."""

    def __init__(self, machine: str, id: str, problem: str) -> None:
        super().__init__(f"{machine} {id!r} {problem}")
        self.machine = machine
        self.id = id
        self.problem = problem


class UnknownInstance(InstanceError, LookupError):
    def __init__(self, machine: str, id: str) -> None:
        super().__init__(machine, id, "does not exist")


class DuplicateInstance(InstanceError):
    def __init__(self, machine: str, id: str) -> None:
        super().__init__(machine, id, "has been started already")


class NewerVersion(InstanceError):
    """A later version of the machine has written this instance."""

    def __init__(self, machine: str, id: str, stored: int, known: int) -> None:
        problem = f"is at version {stored}, and this code has only version {known}"
        super().__init__(machine, id, problem)


class UnreadableInstance(InstanceError):
    """The stored data is damaged, or does not fit the spec. It is left as it is."""

    def __init__(self, machine: str, id: str, error: Exception) -> None:
        super().__init__(machine, id, f"does not load: {summary(error)}")
        self.__cause__ = error


def summary(error: BaseException) -> str:
    """One short line that any database can hold."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")[:500]
    return "".join(each if each.isprintable() else " " for each in text)
