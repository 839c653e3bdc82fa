"""`ground` and `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from stvgbert.systems.grounder import Grounder

app = typer.Typer()

Model = Annotated[
    str | None,
    typer.Option(
        help="A saved model's folder, a hub id or zero-shot. "
        "The default is the project's model in service, else zero-shot."
    ),
]


@app.command()
def ground(
    video: Path,
    sentences: Annotated[list[str], typer.Argument(metavar="SENTENCE...")],
    model: Model = None,
    render: Annotated[
        Path | None, typer.Option(help="Also draw the answers into this MP4.", dir_okay=False)
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="List the runners-up too, to this rank.")] = 1,
) -> None:
    """Find what each sentence describes in a video. Prints one record per sentence."""
    from stvgbert.console import say
    from stvgbert.datasets.records import Record
    from stvgbert.files import refuse_overwriting
    from stvgbert.systems.predict import prediction
    from stvgbert.video.probe import probe

    probed = probe(video)  # Before the model, which may be a long download.
    if render:
        refuse_overwriting(render, [video])
    ranked = _load(model).rank(video, sentences, top)
    for number, (sentence, tubes) in enumerate(zip(sentences, ranked, strict=True), 1):
        if not len(tubes[0]):
            say(f"Nothing in {video} matches {sentence!r}.")
        for rank, tube in enumerate(tubes, 1):
            name = f"{video.stem}-{number}" + (f"-rank{rank}" if rank > 1 else "")
            query = Record(id=name, video=str(video), sentence=sentence)
            typer.echo(prediction(query, tube, probed).to_json())
    if render:
        from stvgbert.video import render as drawing

        answers = zip(sentences, ranked, strict=True)
        drawing.render(probed, render, [drawing.Overlay(text, tubes[0]) for text, tubes in answers])
        say(f"Wrote {render}.")


@app.command()
def predict(
    dataset: Annotated[Path, typer.Argument(help="The dataset's folder.")],
    out: Annotated[Path, typer.Option(help="The JSONL file to write.", dir_okay=False)],
    model: Model = None,
    split: Annotated[
        Literal["train", "val", "test"] | None, typer.Option(help="Answer this split alone.")
    ] = None,
) -> None:
    """Answer every record of a dataset folder."""
    from stvgbert.console import say
    from stvgbert.datasets.records import ANNOTATIONS, write_records
    from stvgbert.errors import StvgbertError
    from stvgbert.files import refuse_overwriting, require_writable
    from stvgbert.registry.serving import records_to_answer
    from stvgbert.systems.predict import predict_what_we_can

    records = records_to_answer(dataset, split)
    refuse_overwriting(out, {dataset / ANNOTATIONS, *(dataset / r.video for r in records)})
    require_writable(out)
    answers, faults = predict_what_we_can(_load(model), dataset, records)
    if answers:
        write_records(out, answers)
        empty = sum(answer.span == (0, 0) for answer in answers)
        say(f"Wrote {len(answers)} predictions to {out}; nothing matched for {empty} of them.")
    if faults:
        unanswered = len(records) - len(answers)
        raise StvgbertError("\n".join([f"{unanswered} records were not answered.", *faults]))


def _load(model: str | None) -> "Grounder":
    from stvgbert.systems.loading import load_grounder

    if model is not None:
        return load_grounder(model)
    from stvgbert.registry.serving import default_model

    return load_grounder(default_model())
