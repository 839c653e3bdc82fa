import pytest

from stvgbert.datasets.records import read_records, write_records


@pytest.fixture
def load(cli, tmp_path):
    """Converts a source to tubes through the command line; gives the records and the messages."""

    def run(source, source_format, *options):
        out = tmp_path / "loaded" / "annotations.jsonl"
        formats = "--from", source_format, "--to", "tubes"
        outcome = cli("convert", source, *formats, "--out", out, "--force", *options)
        assert (outcome.code, outcome.out) == (0, ""), outcome.err
        return read_records(out), outcome.err

    return run


@pytest.fixture
def refusal(cli, tmp_path):
    """The message of a conversion that must fail and write nothing."""

    def run(source, source_format, *options, to="tubes", out="refused"):
        formats = "--from", source_format, "--to", to
        outcome = cli("convert", source, *formats, "--out", tmp_path / out, *options)
        assert outcome.code == 1, outcome.err
        assert not (tmp_path / out).exists() and not list(tmp_path.glob(".partial*"))
        return outcome.err

    return run


@pytest.fixture
def export(cli, tmp_path):
    def run(records, tool, name, *options):
        write_records(tmp_path / "p.jsonl", records)
        formats = "--from", "tubes", "--to", tool
        outcome = cli("convert", tmp_path / "p.jsonl", *formats, "--out", tmp_path / name, *options)
        assert outcome.code == 0, outcome.err
        return tmp_path / name

    return run
