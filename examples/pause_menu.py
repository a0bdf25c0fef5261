"""Pause in a fight, save the game, load it, and resume in the same round."""

from generated import game


def main() -> None:
    exploring, _ = game.start().new_game()
    fighting, _ = exploring.meet("troll")
    paused, _ = fighting.strike().end_turn().strike().pause()
    saved = game.to_json(paused.open_settings())

    loaded = game.from_json(saved)
    # A parent's class matches each of its children.
    if isinstance(loaded, game.Paused):
        resumed, effects = loaded.resume()
        if isinstance(resumed, game.Fighting):
            print(f"{resumed.NAME}: round {resumed.round} against the {resumed.enemy}")
        print(*effects)


if __name__ == "__main__":
    main()
