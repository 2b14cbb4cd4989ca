"""`make includes` and `make sizes`, on small trees of their own."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
SOUND = {
    "common/base.h": "",
    "common/os/os.h": '#include "common/base.h"\n',
    "rules/rules.h": '#include "common/os/os.h"\n',
    "hands/main.c": '#include <stdio.h>\n#include "hands/policy/policy.h"\n',
    "hands/policy/policy.h": '#include "rules/rules.h"\n',
    "hands/launcher/main.c": '#include "launcher.h"\n',
    "hands/launcher/launcher.h": "",
    "confined/gate/main.c": '#include "rules/rules.h"\n',
    "confined/tool/main.c": "",
}


def plant(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def script(root, name, *args):
    return subprocess.run([sys.executable, SCRIPTS / name, *args], cwd=root, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("file", "included", "fault"),
    [
        ("common/x.c", "rules/rules.h", "common may not include rules"),
        ("rules/x.def", "hands/policy/policy.h", "rules may not include hands"),
        ("hands/x.c", "hands/launcher/launcher.h", "hands may not include hands/launcher"),
        ("hands/launcher/x.c", "../policy/policy.h", "hands/launcher may not include hands"),
        ("confined/tool/x.c", "confined/gate/main.c", "confined/tool may not include confined/gate"),
        ("common/x_windows.c", "common/os/os.h", "closes the cycle"),
    ],
)
def test_an_include_that_points_the_wrong_way_is_named(tmp_path, file, included, fault):
    folders = ["common", "rules", "hands", "confined"]
    plant(tmp_path, SOUND | {"common/os/more.h": '#include "common/base.h"\n'})
    assert script(tmp_path, "includes.py", *folders).returncode == 0
    plant(tmp_path, {file: f'\n#include "{included}"\n'})
    result = script(tmp_path, "includes.py", *folders)
    assert result.returncode == 1 and f'{file}:2: #include "{included}": {fault}' in result.stderr


def test_sizes_count_only_what_the_linker_takes(tmp_path):
    sources = {
        "hands/main.c": "int used(void);\n\nint main(void) { return used(); }\n",
        "rules/used.c": "int used(void)\n{\n\n\treturn 0;\n}\n",
        "rules/unused.c": "int unused;\n",
    }
    plant(tmp_path, sources)
    build = "cc -g -c rules/*.c && ar qcs rules.a *.o && cc -g -o waldo-hands hands/main.c rules.a"
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    args = "--programs waldo-hands --archives rules --deciding rules --product hands rules".split()
    table = [line.split() for line in script(tmp_path, "sizes.py", *args).stdout.splitlines()]
    assert table[0] == ["waldo-hands", "6", "hands", "2,", "rules", "4"]
    assert table[1][:3] == ["that", "decide", "4"] and table[2][:3] == ["the", "product", "9"]
    listed = script(tmp_path, "sizes.py", *args, "--files-of", "waldo-hands").stdout
    assert listed.split() == ["2", "hands/main.c", "4", "rules/used.c"]
