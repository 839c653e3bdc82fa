"""Small projects whose systems answer from a list, so that every figure is known beforehand."""

import shutil
import subprocess
from pathlib import Path
from unittest.mock import patch

from stvgbert.datasets.dataset import Dataset, VideoFacts
from stvgbert.files import file_digest, write_json
from stvgbert.project.params_file import set_params
from stvgbert.project.project import GRAPH_FILES, Project
from stvgbert.reports.ablations import ROWS
from stvgbert.stages import ablation_scores, evaluate
from tests.factories import make_dataset, make_record

CHECKOUT = Path(__file__).resolve().parents[2]
FACTS = {"fps": 10.0, "frame_count": 20, "width": 64, "height": 48}
HOSTILE = "</q><script>alert(1)</script><img src=x> $\\frac{$ [bold]{{ 7 * 7 }} | & 红衣"


def labels(videos=3, **fields):
    """Two sentences about each video, all on frames [4, 12)."""
    stated = {"span": (4, 12), "split": "test", **FACTS, **fields}
    return [
        make_record(f"r{n}", **{"video": f"videos/{n // 2}.mp4", "sentence": f"Man {n}."} | stated)
        for n in range(2 * videos)
    ]


def make_project(root, records, overrides=None):
    for name in (*GRAPH_FILES, "params.yaml"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, root / name)
    stated = {"data.root": "data", "systems": ["stvgbert"]} | (overrides or {})
    set_params(root / "params.yaml", stated)
    project = Project.open(root)
    make_dataset(project.data, records)
    videos = {r.video: VideoFacts(file_digest(project.data / r.video), **FACTS) for r in records}
    Dataset(project.data, records, videos).save(project.dataset_folder)
    return project


def answers(records, spans=None, box=(10, 10, 30, 40)):
    """By id. The true span, unless `spans` has another for that id."""
    chosen = {record.id: (spans or {}).get(record.id, record.span) for record in records}
    return {name: make_record(span=span, box=box).tube() for name, span in chosen.items()}


def evaluate_with(project, system, tubes):
    """Run the evaluate stage on these answers."""

    def predict(_grounder, _root, records):
        return [record.answered(tubes[record.id]) for record in records]

    epochs = [{"epoch": 1, "loss": 2, "size_loss": 2, "val_m_viou": 30, "val_m_tiou": 50}]
    write_json(project.model(system) / "history.json", {"best_epoch": 1, "epochs": epochs})
    with patch.object(evaluate, "load_grounder"), patch.object(evaluate, "predict", predict):
        evaluate.run(project, system)


def ablate_with(project, system, seed, tubes, **other_rows):
    """Run the ablation's scoring stage. Every row answers `tubes`, but for those named."""

    def table(_project, _system, _models, queries):
        for row in ROWS[system]:
            yield row, [query.answered(other_rows.get(row, tubes)[query.id]) for query in queries]

    with patch.object(ablation_scores, "_rows", table):
        ablation_scores.run(project, system, str(seed))


def commit(root, *paths):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", *paths], ["commit", "-qm", "Results"]):
        subprocess.run([*git, *arguments], cwd=root, check=True)
