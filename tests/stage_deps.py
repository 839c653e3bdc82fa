"""The source files that each DVC stage uses. `python -m tests.stage_deps` updates the `deps`."""

import re
from pathlib import Path

from ruamel.yaml import YAML

from stvgbert.project.project import GRAPH_FILES
from stvgbert.source import PACKAGE, source_files
from stvgbert.systems.table import SYSTEMS

CHECKOUT = PACKAGE.parent


def stages():
    """Each stage's file, name and definition."""
    for file in GRAPH_FILES:
        for name, stage in YAML(typ="safe").load(CHECKOUT / file)["stages"].items():
            yield file, name, stage.get("do", stage)


def listed(stage):
    return [path for path in stage.get("deps", []) if path.startswith("stvgbert/")]


def used(stage):
    """What its module imports, and the modules that it finds in the table of systems."""
    name, *arguments = stage["cmd"].partition(" stage ")[2].split()
    modules = [f"stvgbert.stages.{name}"]
    named = [SYSTEMS[word] for word in arguments if word in SYSTEMS]
    for system in named or SYSTEMS.values():
        modules += {
            "train": [system.trainer],
            "teach": [system.loader],
            "evaluate": [system.loader],
            "ablation": [system.trainer],
            "ablation_scores": [system.loader, system.ablation_rows or system.loader],
        }.get(name, [])
    # The first holds defaults, and the second the variants. Their imports do not matter here.
    files = source_files(*modules) | {PACKAGE / "project/params.py"}
    files |= {PACKAGE / "systems/table.py"} if name == "ablation" else set()
    return sorted({_shortest(file, files).relative_to(CHECKOUT).as_posix() for file in files})


def as_yaml(paths, indent):
    return "".join(f"{indent}- {path}\n" for path in paths)


def _shortest(path, files):
    """A folder stands for its modules when all of them are used."""
    while set(path.parent.rglob("*.py")) - set(path.parent.rglob("__init__.py")) <= files:
        path = path.parent
    return path


def _update(file: Path, name, stage):
    before, heading, rest = file.read_text().partition(f"\n  {name}:\n")
    lines = re.search(r"(?:^( *)- stvgbert/.*\n)+", rest, re.MULTILINE)
    new = as_yaml(used(stage), lines[1])
    file.write_text(before + heading + rest[: lines.start()] + new + rest[lines.end() :])


if __name__ == "__main__":
    for file, name, stage in list(stages()):
        if not listed(stage):
            raise SystemExit(f"Give {name} one dependency under stvgbert/, to mark the place.")
        _update(CHECKOUT / file, name, stage)
