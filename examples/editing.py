"""Parallel regions: the type says whether there is anything to save."""

from generated import editor


def save_if_needed(state: editor.Editing) -> editor.Editing:
    # Without this test, mypy rejects the call of `save`.
    if editor.is_dirty(state):
        saved, effects = state.save()
        print(*effects)
        return saved
    print("nothing to save")
    return state


def main() -> None:
    bold = editor.start().toggle_bold()
    save_if_needed(bold)

    edited = bold.edit("Hello").toggle_italic()
    print(*editor.leaves(edited))
    saved, effects = edited.clear_formatting().save()
    print(*effects)
    print(saved.close())


if __name__ == "__main__":
    main()
