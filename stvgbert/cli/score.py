"""`score`."""

import gc
import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

app = typer.Typer()

COLUMNS = ("n", "missing", "left_out", "m_tiou", "m_viou", "m_siou", "viou@0.3", "viou@0.5")
PRESENCE_COLUMNS = ("n_absent", "false_alarms", "misses", "presence_auroc")


@app.command()
def score(
    truth: Annotated[Path, typer.Argument(help="True tube records, one per line.")],
    predicted: Annotated[Path, typer.Argument(help="Predicted ones, matched by id.")],
    protocol: Annotated[
        Literal["official", "tubedetr", "stcat"], typer.Option(help="Which frames count.")
    ] = "official",
    split: Annotated[
        Literal["train", "val", "test"] | None, typer.Option(help="Score only this split.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score predicted tubes against true ones, in percent."""
    gc.disable()  # Records form no cycles, and looking for some would take a tenth of the time.
    try:
        from stvgbert.evaluation.files import score_files

        result = score_files(truth, predicted, protocol, split)
    finally:
        gc.enable()
    if as_json:
        print(json.dumps(result, indent=2))
        return
    print(f"protocol: {result['protocol']}\n{_table(result, COLUMNS, width=10)}")
    if "n_absent" in result:
        print(f"\n{_table(result, PRESENCE_COLUMNS, width=16)}")


def _table(result: dict[str, Any], keys: tuple[str, ...], width: int) -> str:
    kinds = {name: part for name, part in result.items() if isinstance(part, dict)}
    columns = [name for name in keys if name in result]
    rows = [["", *columns]]
    for name, part in {"all": result, **kinds}.items():
        rows.append([name, *(_cell(column, part.get(column, "-")) for column in columns)])
    lines = [row[0].ljust(13) + "".join(cell.rjust(width) for cell in row[1:]) for row in rows]
    return "\n".join(lines)


def _cell(key: str, value: object) -> str:
    decimals = 4 if key == "presence_auroc" else 2
    return f"{value:.{decimals}f}" if isinstance(value, float) else str(value)
