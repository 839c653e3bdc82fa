import pytest

from stvgbert.datasets.validation import Problem, Validation
from stvgbert.files import write_json
from stvgbert.pipeline.report import write_report
from tests.reports.projects import (
    HOSTILE,
    ablate_with,
    answers,
    evaluate_with,
    labels,
    make_project,
)

pytestmark = pytest.mark.slow

FACTS = """({
    pictures: [...document.images].map(image => image.naturalWidth),
    sentences: [...document.querySelectorAll("q")].map(quote => quote.textContent),
    sections: [...document.querySelectorAll("section")].map(section => section.id),
    problem: document.querySelector(".prose td").textContent,
    scripts: document.scripts.length,
    overflows: document.documentElement.scrollWidth > innerWidth,
})"""


def test_the_page_works_offline_and_shows_text_as_text(tmp_path, browser):
    records = labels(sentence=HOSTILE)
    project = make_project(tmp_path / "project", records)
    evaluate_with(project, "stvgbert", answers(records, {"r0": (0, 3), "r2": (6, 16)}))
    ablate_with(project, "stvgbert", 0, answers(records))
    problem = Problem("id_is_unique", HOSTILE, HOSTILE, HOSTILE, "Mend it.", True)
    write_json(
        project.checked / "checks.json", Validation(project.dataset(), [problem], 0, []).to_json()
    )
    url = write_report(project).as_uri()

    browser.open(url)
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        width=380,
        height=800,
        deviceScaleFactor=1,
        mobile=False,
    )
    facts = browser.evaluate(FACTS)

    assert facts["sections"] == ["results", "losses", "ablations", "training", "cases", "checks"]
    assert len(facts["pictures"]) > 4 and all(facts["pictures"])
    assert {*facts["sentences"], facts["problem"]} == {HOSTILE}
    assert not facts["scripts"] and not facts["overflows"]
    requested = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert [one for one in requested if not one.startswith("data:")] == [url]
    assert not browser.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
