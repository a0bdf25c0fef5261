"""Write modules to a folder, for the type checkers."""

from fsmgen.compiler import compile_spec


def write_modules(specs, folder, *, inline):
    """`specs` is {module name: text}. The files are not formatted, to save time."""
    paths = [folder / f"{name}.py" for name in specs]
    for path, text in zip(paths, specs.values(), strict=True):
        compilation = compile_spec(text, f"{path.stem}.fsm", inline=inline)
        assert compilation.draft, compilation.diagnostics
        path.write_text(compilation.draft.text, encoding="utf-8")
    return paths
