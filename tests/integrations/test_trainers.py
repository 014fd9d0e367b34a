"""The reward functions, called as TRL and verl call them. A reply with no app in it opens no page, and so is quick."""

import asyncio
import inspect
import itertools
import json
import pickle
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from appjudge import InputError, Judge
from appjudge.integrations import shared, verl
from appjudge.integrations.trl import AsyncReward, Reward
from tests.fake_model import Raw, diligent
from tests.helpers import COUNTER, COUNTER_TASK

CLAIMS = COUNTER.replace("Count: 0", "Count: 0 Count: 1").replace("onclick", "title")


@pytest.fixture(autouse=True)
def closing():
    yield
    shared.close_judges()


def drafts():
    """A model that never drafts the same checkpoints twice."""
    numbers, dimensions = itertools.count(), ("intention", "static", "dynamic")
    return lambda _: {"checkpoints": [{"dimension": each, "text": f"Draft {next(numbers)}."} for each in dimensions]}


def test_trl_and_verl_get_rewards_from_one_judge():
    # Arrow gives every step the fields of all the others.
    checkpoints = [
        each | {"steps": [{"target": None, "text": None} | step for step in each["steps"]]}
        for each in COUNTER_TASK["checkpoints"]
    ]
    chat = [{"role": "system", "content": "Write HTML."}, {"role": "user", "content": "A counter."}]
    said = [{"role": "assistant", "content": f"```html\n{COUNTER}\n```"}]
    quoted = [{"role": "assistant", "tool_calls": []}, {"role": "tool", "content": COUNTER}]
    reward, logged = pickle.loads(pickle.dumps(Reward(cdn="off"))), {}
    columns = {
        "checkpoints": [checkpoints] * 3,
        "task": ["web"] * 3,
        "completion_ids": [[1]] * 3,
        "trainer_state": None,
    }
    rewards = reward(
        prompts=[chat, chat, "A counter."],
        completions=[said, quoted, CLAIMS],
        log_metric=logged.__setitem__,
        log_extra=logged.__setitem__,
        **columns,
    )
    assert (reward.__name__, rewards, logged["appjudge/dropped"]) == ("appjudge", [1, 0, 0], 0)
    assert logged["appjudge_reason"][1] == "it is empty"

    compute_score = runpy.run_path(verl.__file__)["compute_score"]
    only_dynamic = COUNTER_TASK | {"checkpoints": COUNTER_TASK["checkpoints"][1:]}
    given = {"data_source": "web", "ground_truth": json.dumps(only_dynamic), "extra_info": {}, "cdn": "off"}
    with ThreadPoolExecutor() as threads:
        scores = threads.map(
            lambda reply: compute_score(solution_str=reply, reward_router_address="", **given), [COUNTER, ""]
        )
    assert list(scores) == [{"score": each, "acc": each, "infrastructure_fault": 0} for each in (1, 0)]
    assert shared.shared_judge({"cdn": "off"}) is shared.shared_judge({"cdn": "off"})


@pytest.mark.end_to_end
def test_samples_whose_drafting_failed_are_all_dropped_and_the_next_batch_drafts_again(fake):
    reward = AsyncReward(models="openai/x", base_url=fake.url)
    batch = {"prompts": ["A counter."] * 2, "completions": ["No.", "Sorry."]}
    fake.replies(*[Raw("overloaded", status=503)] * 8, drafts()(None))
    assert inspect.iscoroutinefunction(reward.__call__)
    assert asyncio.run(reward(**batch)) == [None, None]
    options = {"models": "openai/x", "base_url": fake.url}
    assert verl.compute_score("web", "No.", "A counter.", **options)["infrastructure_fault"] == 1
    assert asyncio.run(reward(**batch)) == [0, 0]

    shared.close_judges()  # As another process would, the next judge finds the draft in the user's cache.
    scores = verl.compute_score_batch(
        data_sources=["web"], solution_strs=["No."], ground_truths=["A counter."], extra_infos=[{}], **options
    )
    assert (scores[0]["infrastructure_fault"], len(fake.requests)) == (0, 9)


@pytest.mark.end_to_end
def test_samples_beyond_the_budget_are_dropped(fake):
    reward = Reward(models="openai/gpt-5", base_url=fake.url, max_cost=0)
    assert reward(prompts=["ignored"], completions=[COUNTER], task=[COUNTER_TASK]) == [None]


@pytest.mark.end_to_end
def test_judges_that_share_a_cache_and_draft_at_once_agree(fake, tmp_path):
    both_asked, draft = threading.Barrier(2, timeout=120), drafts()
    fake.answer = diligent({}, draft=lambda request: (both_asked.wait(), draft(request))[1])

    def checkpoints(_):
        with Judge(models="openai/x", base_url=fake.url, cache=tmp_path) as judge:
            return judge.evaluate([("A counter.", "No.")])[0].task.checkpoints

    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(checkpoints, range(2))
    assert (first, len(first), fake.roles) == (second, 3, ["draft"] * 2)


def test_a_task_that_could_earn_nothing_is_refused():
    with pytest.raises(InputError, match="Every reward would be 0"):
        Reward()(prompts=["A counter."], completions=[COUNTER])
