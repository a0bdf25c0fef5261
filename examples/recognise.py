"""Say which of the words on the command line match `a+b*c`."""

import sys

from generated import recogniser


def matches(word: str) -> bool:
    state: recogniser.State = recogniser.start()
    for char in word:
        state, _ = recogniser.transition(state, recogniser.ReadEvent(char))
    state, _ = recogniser.transition(state, recogniser.EndEvent())
    return isinstance(state, recogniser.Accepted)


def main() -> None:
    for word in sys.argv[1:] or ["aabbc", "ac", "bc", "abca"]:
        print(f"{word}: {'yes' if matches(word) else 'no'}")


if __name__ == "__main__":
    main()
