import re

import pytest

import appjudge
from tests.fake_model import diligent, verdict
from tests.helpers import BROKEN_COUNTER, COUNTER_TASK, page, without_steps


def harsh(request):
    return {
        "verdicts": [
            verdict("starts", "yes", "page"),
            verdict("counts", "no", re.findall(r"t\d+\.1", request.text)[-1]),
        ]
    }


@pytest.mark.end_to_end
def test_a_failure_that_a_later_judge_finds_is_confirmed_from_the_stored_app_or_stays_unknown(
    tmp_path, fake, monkeypatch
):
    def counts(run):
        (record,) = run.records
        return record.checkpoints[1], run.evidence(record).trials_of("counts")[0].repeat

    fake.answer = diligent({"counts": [{"do": "click", "target": "Add"}]})
    task, options = appjudge.Task(**without_steps(COUNTER_TASK)), {"models": "openai/x", "base_url": fake.url}
    run = appjudge.check(page(BROKEN_COUNTER), task, out=tmp_path / "run", **options)
    result, repeat = counts(run)
    assert (result.verdict, repeat) == ("yes", ())

    fake.answer = diligent({}, judge=harsh)
    with monkeypatch.context() as patch:
        patch.setenv("APPJUDGE_BROWSER", "no-such-browser")
        result, repeat = counts(appjudge.rejudge(run, out=tmp_path / "harsh", **options))
    assert (result.verdict, repeat) == ("unknown", ())
    assert "could not be tried again" in result.reason

    confirmed = appjudge.rejudge(run, out=tmp_path / "harsh", **options)
    result, (again,) = counts(confirmed)
    assert (result.verdict, again.changes[-1]) == ("no", "+ Count: 2")
    assert again.screenshot in confirmed.screenshots(confirmed.records[0])

    appjudge.rejudge(confirmed, out=tmp_path / "third", **options)
    assert fake.of("judge")[-1].text == fake.of("judge")[0].text
