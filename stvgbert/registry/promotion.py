"""The promotion rule: what two models are compared on, and when the new one wins."""

from pathlib import Path
from typing import Any

from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.recordings import recordings
from stvgbert.datasets.records import Record
from stvgbert.errors import StvgbertError
from stvgbert.registry.provenance import Provenance

NEW = "new"
Metrics = dict[str, Any]


def unseen_validation(dataset: Dataset, models: list[Path]) -> list[Record]:
    """The validation truth, absent too, of the recordings that none of the models learned from."""
    seen = {digest for m in models if (p := Provenance.read(m)) for digest in p.trained_on}
    unseen = []
    for positions in recordings(dataset.records, dataset.videos):
        records = [dataset.records[position] for position in positions]
        if all(dataset.videos[record.video].digest not in seen for record in records):
            unseen += [
                record for record in records if record.split == "val" and not record.is_query
            ]
    if not any(record.span for record in unseen):
        raise StvgbertError(
            f"{dataset.root} has no validation video that neither model was trained on, so they "
            'cannot be compared. Add new videos whose records have "split": "val".'
        )
    return unseen


def judge(scores: dict[str, Metrics], margin: float) -> tuple[bool, str]:
    """Whether the new model wins, and why."""
    # Truth without boxes has no vIoU.
    key, title = ("m_viou", "m_vIoU") if "m_viou" in scores[NEW] else ("m_tiou", "m_tIoU")
    ours = scores[NEW][key]
    result = f"The new model has {title} {ours:.2f} on {scores[NEW]['n']} validation sentences"
    rival = next((name for name in scores if name != NEW), None)
    if rival is None:
        return True, f"{result}, and no model was in service."
    theirs = scores[rival][key]
    lead = round(ours - theirs, 2)
    wins = lead > 0 and lead >= margin
    verdict = f"{'enough' if wins else 'not enough'} for a margin of {margin:g}"
    return wins, f"{result} and {rival} has {theirs:.2f}: {lead:+.2f} is {verdict}."
