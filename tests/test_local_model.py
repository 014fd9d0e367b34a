"""A real model server. Run with `make test-local-model`.

The model is tiny and its verdicts are no better than chance, so only the plumbing is checked.
"""

import os
from typing import Literal

import pytest

import appjudge
from appjudge.models.model import Model
from appjudge.models.prompt import Prompt, Reply, Text
from appjudge.models.usage import Meter
from tests.helpers import COUNTER, COUNTER_TASK, page, without_steps

pytestmark = pytest.mark.local_model


class Answer(Reply):
    verdict: Literal["yes", "no"]


async def test_the_server_keeps_a_reply_to_its_schema():
    """With free text in its schema, so small a model may ramble until it is cut off."""
    model = Model(appjudge.ModelSpec.parse("openai/local,max_tokens=100,temperature=0", os.environ["LOCAL_MODEL_URL"]))
    try:
        answer = await model.ask(Prompt("judge", "Answer in JSON.", (Text("Is snow white?"),)), Answer, Meter())
    finally:
        await model.close()
    assert isinstance(answer.reply, Answer)


def test_one_app_goes_through_every_agent_and_the_panel(tmp_path):
    task = appjudge.Task.model_validate(without_steps(COUNTER_TASK))
    model = "openai/local,max_tokens=600,temperature=0"
    run = appjudge.check(page(COUNTER), task, out=tmp_path, models=model, base_url=os.environ["LOCAL_MODEL_URL"])
    (record,) = run.records
    print(record.outcome, record.reason, record.usage_by_role, *record.faults, sep="\n")
    for role in ("review", "plan", "judge"):
        assert record.usage_by_role[role].output_tokens > 0
    assert record.usage.cost is None
    assert [len(ruling.votes) for ruling in record.checkpoints] == [1, 1]
