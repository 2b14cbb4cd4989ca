"""Checks that the includes of the folders named on the command line point one way, and names each line that does not.

A folder with a main.c is a program, together with its subfolders that have none. All else is a library.
"""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

# What each library may include, beside itself. A program may include any library.
LIBRARIES = {
    "common": [],
    "proto": ["common"],
    "rules": ["common", "proto"],
    "client": ["common", "proto"],
    "journal": ["common", "proto", "rules"],
    "hands/windows": ["common", "proto", "rules"],
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def includes(folders):
    """Yields each file, a file of the tree that it includes, and the line that does."""
    for file in sorted(file for folder in folders for file in Path(folder).rglob("*")):
        if file.suffix not in (".c", ".h", ".def"):
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            named = INCLUDE.match(line)
            found = [path for path in (file.parent / named[1], Path(named[1])) if path.is_file()] if named else []
            if found:
                yield file, found[0].resolve().relative_to(Path.cwd()), f"{file}:{number}: {line.strip()}"


def part_of(file):
    """The program or library that holds the file."""
    holders = [str(folder) for folder in file.parents if str(folder) in LIBRARIES or (folder / "main.c").exists()]
    return holders[0] if holders else file.parts[0]


def wrong_way(edges):
    for file, included, line in edges:
        part, other = part_of(file), part_of(included)
        if other != part and other not in LIBRARIES.get(part, LIBRARIES):
            yield f"{line}: {part} may not include {other}"


def cycles(edges):
    """Each cycle is shown by its thinnest link, which is then left out to look for the next."""
    graph = defaultdict(dict)
    for file, included, line in edges:
        if file.parent != included.parent:
            graph[str(file.parent)].setdefault(str(included.parent), []).append(line)
    while True:
        try:
            return graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
        folder, other = min(zip(cycle, cycle[1:], strict=False), key=lambda link: len(graph[link[0]][link[1]]))
        for line in graph[folder].pop(other):
            yield f"{line}: closes the cycle {' -> '.join(cycle)}"


if __name__ == "__main__":
    edges = list(includes(sys.argv[1:]))
    faults = [*wrong_way(edges), *cycles(edges)] if edges else ["found no includes to check"]
    sys.exit("\n".join(faults) or None)
