"""Prints how many non-blank lines of C each program is linked from.

The files are those of the objects that the linker kept, which the program's debugging information names.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path


def linked_files(program):
    units = subprocess.check_output(["readelf", "--debug-dump=info", "--dwarf-depth=1", program], text=True)
    names = re.findall(r"DW_AT_name\s*:.*?(\S+\.c)$", units, re.MULTILINE)
    files = [Path(name) for name in names if not name.startswith(("/", "..")) and Path(name).is_file()]
    if not any(file.name == "main.c" for file in files):
        sys.exit(f"{program} does not name its files; build it with -g")
    return {file: sum(bool(line.strip()) for line in file.read_text().splitlines()) for file in files}


def by_archive(files, archives):
    """The program's own folder comes first."""
    own = next(str(file.parent) for file in files if file.name == "main.c")
    sums = Counter({own: 0})
    for file, lines in files.items():
        sums[next(str(folder) for folder in file.parents if str(folder) in (own, *archives))] += lines
    return sums


def product_lines(folders):
    files = (file for folder in folders for file in Path(folder).rglob("*") if file.suffix in (".c", ".h", ".def"))
    return sum(file.read_bytes().count(b"\n") for file in files)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", type=Path, required=True)
    parser.add_argument("--archives", nargs="+", required=True, help="the folders that are built into one")
    parser.add_argument("--deciding", nargs="+", required=True, help="the folders of waldo-hands that decide")
    parser.add_argument("--product", nargs="+", required=True, help="all folders of the product")
    parser.add_argument("--files-of", help="list the files of this program instead")
    args = parser.parse_args()

    if args.files_of:
        for file, lines in sorted(linked_files(args.programs[0].with_name(args.files_of)).items()):
            print(f"{lines:6} {file}")
        return
    for program in args.programs:
        files = linked_files(program)
        parts = ", ".join(f"{folder} {lines:,}" for folder, lines in by_archive(files, args.archives).items())
        print(f"{program.name:16}{sum(files.values()):7,}  {parts}")
        if program.name == "waldo-hands":
            deciding = sum(lines for file, lines in files.items() if any(map(file.is_relative_to, args.deciding)))
            print(f"{'  that decide':16}{deciding:7,}  {', '.join(args.deciding)}")
    print(f"{'the product':16}{product_lines(args.product):7,}  every line of .c, .h and .def outside tests/")


main()
