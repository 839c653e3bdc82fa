"""The report as one page, which holds its own pictures and styles and runs no script."""

from base64 import b64encode
from collections.abc import Mapping
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from stvgbert import __version__
from stvgbert.datasets.dataset import Dataset
from stvgbert.reports import tables
from stvgbert.reports.cases import PREDICTED, Case, pictures
from stvgbert.reports.content import Report
from stvgbert.reports.curves import learning_curve, training_curves
from stvgbert.reports.estimates import CONFIDENCE, MEASURES, leading
from stvgbert.video.render import TRUTH

MAX_PROBLEMS = 100

Cases = Mapping[str, Mapping[str, list[Case]]]
"""By system, its `best` and its `worst`."""


def page(report: Report, cases: Cases, dataset: Dataset | None) -> str:
    environment = Environment(
        loader=PackageLoader("stvgbert.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    environment.globals.update(
        CONFIDENCE=CONFIDENCE,
        MAX_PROBLEMS=MAX_PROBLEMS,
        MEASURES=MEASURES,
        PREDICTED=PREDICTED,
        TRUTH=TRUTH,
        VERSION=__version__,
        leading=leading,
        learning_curve=learning_curve,
        tables=tables,
        training_curves=training_curves,
        pictures=dataset and partial(pictures, dataset=dataset),
    )
    return environment.get_template("page.html").render(report=report, cases=cases)
