"""Stages and stored results follow exactly the code that they use."""

import shutil
import subprocess
import sys

import pytest

from stvgbert.source import PACKAGE, source_files
from stvgbert.systems.table import SYSTEMS
from tests.stage_deps import as_yaml, listed, stages, used

STAGES = {name: stage for _, name, stage in stages()}


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_exactly_the_code_that_it_imports(name):
    right = used(STAGES[name])
    assert listed(STAGES[name]) == right, (
        f"Run `python -m tests.stage_deps`, or give {name} these deps:\n{as_yaml(right, 6 * ' ')}"
    )


@pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)
def test_each_row_of_the_table_has_its_stages(system):
    assert STAGES[f"train-{system.name}"]["cmd"].endswith(f" train {system.name}")
    assert set(system.stores) <= set(STAGES)
    matrix = STAGES.get(f"ablate-{system.name}", {}).get("matrix", {})
    assert matrix.get("variant", []) == list(system.variants)


@pytest.mark.parametrize(
    ("system", "used"),
    [("stvgbert", {"one_stage"}), ("tube-matcher", {"tube_matcher", "zero_shot", "few_shot"})],
)
def test_neither_network_is_trained_with_the_others_code(system, used):
    folders = {file.parent for file in source_files(SYSTEMS[system].trainer)}
    assert {folder.name for folder in folders if folder.parent.name == "systems"} == used


def test_fingerprints_follow_imported_code_and_the_release_follows_all(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "stvgbert", ignore=shutil.ignore_patterns("*.pyc"))
    program = (
        "from stvgbert.source import *; print(code_fingerprint('stvgbert.video.packed'), release())"
    )

    def after_editing(file):
        with (copy / file).open("a") as source:
            source.write("EDITED = True\n")
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split()

    first, unrelated, imported = map(after_editing, ["console.py", "nn/hub.py", "video/decode.py"])
    assert first[0] == unrelated[0] != imported[0]
    assert len({first[1], unrelated[1], imported[1]}) == 3
