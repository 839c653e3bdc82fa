"""A prediction that nobody looked at is no label, and neither is a rejected tube."""

import pytest

from stvgbert.datasets.dataset import Dataset
from stvgbert.datasets.records import write_records
from stvgbert.datasets.splits import SplitSettings, assign_splits
from stvgbert.datasets.validation import validate
from stvgbert.evaluation.metrics import score
from stvgbert.tube import Tube
from tests.factories import make_dataset, make_record


def predicted(name, **fields):
    return make_record(name, **fields).answered(make_record().tube())


LABELS = [
    make_record("stored with a score", score=0.7, model="zero-shot"),
    predicted("checked").replace(reviewed=True, start_seconds=0.2, end_seconds=0.8),
    make_record("found absent", None, sentence="A dog.", absent=True, reviewed=False),
]
UNREVIEWED = [predicted("hit"), make_record("empty").answered(Tube.empty())]
REJECTED = [
    predicted("wrong").replace(rejected=True),
    predicted("wrong elsewhere", video="b.mp4").replace(rejected=True),
]
RECORDS = [*LABELS, *UNREVIEWED, *REJECTED]


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    return validate(make_dataset(tmp_path_factory.mktemp("data"), RECORDS), RECORDS)


def test_a_checked_dataset_holds_only_labels_and_queries(checked):
    assert not checked.problems
    answers = [record.id for record in checked.dataset.records if not record.is_query]
    assert answers == [record.id for record in LABELS]
    assert checked.to_json()["unreviewed"] == ["hit", "empty"]
    assert "'hit'" in str(checked) and '"reviewed": true' in str(checked)


def test_rejected_tubes_are_kept_apart_in_their_recordings_split(checked, tmp_path):
    assign_splits(checked.dataset, {}, SplitSettings())[0].save(tmp_path)
    dataset = Dataset.load(tmp_path, checked.dataset.root)
    assert [(one.span, one.split) for one in dataset.rejected] == [
        ((2, 8), "train"),
        ((2, 8), None),
    ]
    assert "b.mp4" in dataset.videos


def test_only_labels_are_scored():
    result = score(RECORDS, [record.answered(make_record().tube()) for record in RECORDS])
    assert (result["n"], result["n_absent"], result["left_out"]) == (2, 1, 4)


@pytest.mark.parametrize(("truth", "code"), [(UNREVIEWED, 1), (RECORDS, 0)])
def test_score_says_how_a_prediction_becomes_a_label(cli, tmp_path, truth, code):
    write_records(tmp_path / "truth.jsonl", truth)
    outcome = cli("score", tmp_path / "truth.jsonl", tmp_path / "truth.jsonl")
    assert outcome.code == code and '"reviewed": true' in outcome.err
