"""Fails if the program's imports go up a floor, sideways between faces, or round in a circle."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from os.path import commonprefix
from pathlib import Path

Module = tuple[str, ...]

SOURCE = Path(__file__).parent.parent / "crates/rushline/src"
FLOORS = ["config", "net", "service", "proxy", "web", "server", "cli"]
FACES = {"api", "pages", "console", "sign_in"}

USE = re.compile(r"(?m)^ *(pub(?:\([^)]*\))? )?use ([\w\s:{},*]+);")
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")
TEMPLATE = re.compile(r'"((?:\w+/)+)\w+\.html"')


def module_of(file: Path) -> Module:
    """A template belongs to its folder."""
    parts = file.relative_to(SOURCE).with_suffix("").parts
    return parts[:-1] if file.suffix == ".html" or file.stem in ("mod", "lib", "main") else parts


def paths_in_tree(tree: str) -> Iterator[Module]:
    prefixes: list[Module] = [()]
    path: Module = ()
    for token in re.findall(r"[{},*]|\w+", re.sub(r" as \w+", "", tree) + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token not in ",}":
            path += (token,)
            continue
        elif path:
            yield prefixes[-1] + path
        if token == "}":
            prefixes.pop()
        path = ()


def absolute(path: Module, module: Module) -> Module | None:
    """None for a path into another crate."""
    if path[0] == "crate":
        return path[1:]
    if path[0] == "super":
        steps = path.count("super")
        return module[:-steps] + path[steps:]
    if path[0] == "self":
        return module + path[1:]
    child = SOURCE.joinpath(*module, path[0])
    return module + path if child.is_dir() or child.with_suffix(".rs").exists() else None


def imports(file: Path) -> Iterator[tuple[Module, bool]]:
    """Each path of this crate that the file names, and whether it is re-exported."""
    code, module = re.sub(r"(?m)^\s*//.*", "", file.read_text()), module_of(file)
    # Tests at the end of a file are one module further in.
    for text, scope in zip(code.split("\nmod tests {"), [module, (*module, "tests")], strict=False):
        named = [
            (path, bool(pub)) for pub, tree in USE.findall(text) for path in paths_in_tree(tree)
        ]
        named += [(tuple(it.split("::")), False) for it in INLINE_PATH.findall(USE.sub("", text))]
        named += [(("crate", *it.strip("/").split("/")), False) for it in TEMPLATE.findall(text)]
        for path, is_public in named:
            if (target := absolute(path, scope)) is not None:
                yield target, is_public


def follow(path: Module, exports: dict[Module, Module]) -> Module:
    """Where a name is defined, through any re-exports."""
    for length in range(1, len(path) + 1):
        if (origin := exports.get(path[:length], path[:length])) != path[:length]:
            return follow(origin + path[length:], exports)
    return path


def face_of(module: Module) -> str | None:
    return module[1] if module[:1] == ("web",) and module[1:2] and module[1] in FACES else None


def faults() -> Iterator[str]:
    files = [file for file in sorted(SOURCE.rglob("*")) if file.suffix in (".rs", ".html")]
    found = {file: list(imports(file)) for file in files if module_of(file)}
    exports = {
        (*module_of(file), path[-1]): path
        for file, paths in found.items()
        for path, is_public in paths
        # A function can have the name of its module.
        if is_public and path[-2:-1] != path[-1:]
    }
    uses: defaultdict[str, set[str]] = defaultdict(set)
    for file, paths in found.items():
        name, module = file.relative_to(SOURCE), module_of(file)
        if module[0] not in FLOORS:
            yield f"{name} is on no floor"
            continue
        if module[0] == "web" and "rushline_journal" in file.read_text():
            yield f"{name} names the journal; go through the service"
        for target in {follow(path, exports) for path, _ in paths if path}:
            shown = "::".join(target)
            if target[0] not in FLOORS[: FLOORS.index(module[0]) + 1]:
                yield f"{name} uses {shown}, from a higher floor"
            elif module[0] == "web" and face_of(target) not in (None, face_of(module)):
                yield f"{name} uses {shown}, from a face that it is not part of"
            depth = len(commonprefix([module, target]))
            user, used = (Path(*it[: depth + 1]) for it in (module, target))
            if user != used and (SOURCE / user).is_dir() and (SOURCE / used).is_dir():
                uses[str(user)].add(str(used))
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as cycle:
        yield "these folders use one another: " + ", ".join(cycle.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
