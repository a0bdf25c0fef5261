"""Guesses which new name stands for a lost one, so that a finding can point at it."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from fsmgen.compatibility.record import StateShape
from fsmgen.diagnostics import closest


def heir_among(name: str, old: Collection[str], new: Collection[str]) -> str | None:
    lost, fresh = set(old) - set(new), sorted(set(new) - set(old))
    return (only(fresh) if len(lost) == 1 else None) or closest(name, fresh)


def heir_of_state(
    name: str, old: Mapping[str, StateShape], new: Mapping[str, StateShape]
) -> str | None:
    """The same name under another parent; else a new sibling, by its form or its name."""
    if name not in old:
        return None
    was, short = old[name], name.rpartition(".")[2]
    fresh = [each for each in new if each not in old]
    before = [each for each in old if old[each].parent == was.parent]
    after = [each for each in new if new[each].parent == was.parent]
    alike = [each for each in after if each not in old and _alike(was, new[each])]
    rivals = [each for each in before if each not in new and _alike(was, old[each])]
    return (
        only([each for each in fresh if each.rpartition(".")[2] == short])
        or (only(alike) if len(rivals) == 1 else None)
        or heir_among(name, before, after)
    )


def only(names: Collection[str]) -> str | None:
    return next(iter(names)) if len(names) == 1 else None


def _alike(old: StateShape, new: StateShape) -> bool:
    return (old.compound, old.fields.keys()) == (new.compound, new.fields.keys())
