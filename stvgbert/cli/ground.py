"""`ground`, `predict` and `parse`."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from stvgbert.cli.options import Force, MinScore, Model, Sentences

app = typer.Typer()


@app.command()
def ground(
    video: Path,
    sentences: Sentences,
    model: Model = None,
    render: Annotated[
        Path | None, typer.Option(help="Also draw the answers into this MP4.", dir_okay=False)
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="List up to this many distinct tubes.")] = 1,
    min_score: MinScore = None,
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Say what was searched for, and each candidate's evidence."),
    ] = False,
    force: Force = False,
) -> None:
    """Find what each sentence describes in a video. Prints one record per sentence."""
    from stvgbert.console import say
    from stvgbert.datasets.records import Record
    from stvgbert.outputs import Output
    from stvgbert.registry.serving import load_model
    from stvgbert.registry.video_index import index_covering, with_index
    from stvgbert.systems.predict import prediction
    from stvgbert.video.probe import probe

    _refuse_file_names(sentences)
    probed = probe(video)  # Before the model, which may be a long download.
    output = Output(render, "render", [video, *_files_of(model)], force) if render else None
    grounder = with_index(load_model(model), index_covering(video))
    ranked = grounder.rank(video, sentences, top, min_score)
    for number, (sentence, tubes) in enumerate(zip(sentences, ranked, strict=True), 1):
        if explain:
            say(grounder.explain(video, sentence))
        if not len(tubes[0]):
            say(
                f"Nothing in {video} matches {sentence!r}. The nearest miss scored "
                f"{tubes[0].score:.2f}; a lower --min-score shows it."
            )
        for rank, tube in enumerate(tubes, 1):
            name = f"{video.stem}-{number}" + (f"-rank{rank}" if rank > 1 else "")
            query = Record(id=name, video=str(video), sentence=sentence)
            typer.echo(prediction(query, tube, probed).to_json())
    if output:
        from stvgbert.video import render as drawing

        answers = zip(sentences, ranked, strict=True)
        overlays = [drawing.Overlay(text, tube) for text, tubes in answers for tube in tubes]
        with output.writing() as scratch:
            drawing.render(probed, scratch, overlays)
        say(f"Wrote {render}.")


@app.command()
def predict(
    dataset: Annotated[Path, typer.Argument(help="The dataset's folder.")],
    out: Annotated[Path, typer.Option(help="The JSONL file to write.", dir_okay=False)],
    model: Model = None,
    split: Annotated[
        Literal["train", "val", "test"] | None, typer.Option(help="Answer this split alone.")
    ] = None,
    min_score: MinScore = None,
    force: Force = False,
) -> None:
    """Answer every record of a dataset folder."""
    from stvgbert.console import say
    from stvgbert.datasets.records import ANNOTATIONS, write_records
    from stvgbert.errors import StvgbertError
    from stvgbert.outputs import Output
    from stvgbert.registry.serving import load_model, records_to_answer
    from stvgbert.registry.video_index import with_dataset_index
    from stvgbert.systems.predict import predict_what_we_can

    records = records_to_answer(dataset, split)
    inputs = {dataset / ANNOTATIONS, *(dataset / r.video for r in records), *_files_of(model)}
    output = Output(out, "predictions", inputs, force)
    grounder = with_dataset_index(load_model(model), dataset, {r.video for r in records})
    if min_score is not None:
        grounder.min_score = min_score
    answers, faults = predict_what_we_can(grounder, dataset, records)
    if answers:
        with output.writing() as scratch:
            write_records(scratch, answers)
        empty = sum(answer.span == (0, 0) for answer in answers)
        say(f"Wrote {len(answers)} predictions to {out}; nothing matched for {empty} of them.")
    if faults:
        unanswered = len(records) - len(answers)
        raise StvgbertError("\n".join([f"{unanswered} records were not answered.", *faults]))


@app.command()
def parse(sentence: Annotated[str, typer.Argument(help="In English, in quotes.")]) -> None:
    """Show how a sentence is read: its people, subject, action and caption."""
    from stvgbert.language.description import describe

    if not sentence.strip():
        raise typer.BadParameter("it is empty. Describe someone.", param_hint="SENTENCE")
    description = asdict(describe(sentence))
    print(json.dumps({"people": description.pop("people"), **description}, default=sorted))


def _refuse_file_names(sentences: list[str]) -> None:
    """The shell turns `ground clips/*.mp4 "..."` into one video and many false sentences."""
    for sentence in sentences:
        # A bare word such as `dog` stays a sentence, even beside a file of that name.
        if ("." in sentence or os.sep in sentence) and os.path.isfile(sentence):  # noqa: PTH113
            raise typer.BadParameter(
                f"{sentence} is a file, not a sentence. `ground` takes one video: use `search` "
                "on their folder, or `predict` on a dataset.",
                param_hint="SENTENCE",
            )


def _files_of(model: str | None) -> list[Path]:
    return list(Path(model).glob("*")) if model else []
