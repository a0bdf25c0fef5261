"""A game enemy, one turn at a time. Effects are data, so the game reads them directly."""

from typing import assert_never

from generated import enemy

SIGHTINGS: dict[int, enemy.Event] = {
    2: enemy.SeeEvent(enemy.Point(5, 3)),
    3: enemy.LoseSightEvent(),
    9: enemy.HitEvent(damage=100),
}


def describe(effect: enemy.Effect) -> str:
    match effect:
        case enemy.MoveToEffect(goal):
            return f"moves towards {goal.x}, {goal.y}"
        case enemy.ShoutEffect():
            return "shouts"
        case enemy.DropLootEffect():
            return "drops its loot"
        case _:
            assert_never(effect)


def main() -> None:
    state: enemy.State = enemy.start()
    for turn in range(1, 10):
        state, effects = enemy.transition(state, SIGHTINGS.get(turn, enemy.TickEvent()))
        print(f"{turn}. {state.NAME}", *map(describe, effects), sep=": ")


if __name__ == "__main__":
    main()
