"""A real model server. Run with `make test-local-model`.

The model is tiny and its verdicts are no better than chance, so only the plumbing is checked.
"""

import os

import pytest

import appjudge
from tests.helpers import COUNTER, COUNTER_TASK, page, without_steps

pytestmark = pytest.mark.local_model


def test_one_app_goes_through_every_agent_and_the_panel(tmp_path):
    task = appjudge.Task.model_validate(without_steps(COUNTER_TASK))
    model = "openai/local,max_tokens=600,temperature=0"
    run = appjudge.check(page(COUNTER), task, out=tmp_path, models=model, base_url=os.environ["LOCAL_MODEL_URL"])
    (record,) = run.records
    print(record.outcome, record.reason, record.usage_by_role, *record.faults, sep="\n")
    for role in ("review", "plan", "judge"):
        assert record.usage_by_role[role].output_tokens > 0
    assert record.usage.failed_calls < record.usage.calls, "the server never gave a reply that fitted its schema"
    assert record.usage.cost is None
    assert [len(ruling.votes) for ruling in record.checkpoints] == [1, 1]
