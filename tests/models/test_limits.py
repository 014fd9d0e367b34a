import asyncio
import json
import threading
import time

import pytest

from appjudge import ModelSpec
from appjudge.models.model import Model
from appjudge.models.prompt import Prompt, Reply, Text
from appjudge.models.sizes import likely_tokens, token_upper_bound
from appjudge.models.usage import Account, BudgetSpent, Meter
from tests.fake_model import A_DOLLAR_A_CALL, Raw

PROMPT = Prompt("judge", "Answer.", (Text("Is snow white? " * 300),))
YES = json.dumps({"yes": True})


class Answer(Reply):
    yes: bool


class Crowd:
    """A server that takes `room` calls at once, and refuses more."""

    def __init__(self, room=999):
        self.room, self.inside, self.most, self.refused = room, 0, 0, 0
        self._lock = threading.Lock()

    def __call__(self, _):
        with self._lock:
            if self.inside >= self.room:
                self.refused += 1
                return Raw("slow down", status=429)
            self.inside += 1
            self.most = max(self.most, self.inside)
        time.sleep(0.1)
        with self._lock:
            self.inside -= 1
        return Raw(YES)


async def ask_at_once(model, count, account=None):
    asked = (model.ask(PROMPT, Answer, Meter(account)) for _ in range(count))
    return await asyncio.gather(*asked, return_exceptions=True)


async def test_a_rate_limit_narrows_the_stream_and_loses_no_call(fake, models):
    fake.answer, model = Crowd(room=3), models()
    answers = await ask_at_once(model, 60)
    assert [answer.reply.yes for answer in answers] == [True] * 60
    assert model.throttle.limit < 8
    narrowed, fake.answer = model.throttle.limit, Crowd()
    await ask_at_once(model, 60)
    assert fake.answer.most > narrowed


async def test_no_more_calls_are_in_flight_than_allowed(fake):
    fake.answer, model = Crowd(), Model(ModelSpec.parse("openai/x", fake.url), max_calls=2)
    await ask_at_once(model, 10)
    await model.close()
    assert (fake.answer.most, len(fake.requests)) == (2, 10)


async def test_the_cap_holds_with_many_calls_in_flight(fake, models):
    fake.answer, account = Crowd(), Account(cap=10)
    answers = await ask_at_once(models("openai/x,price=100/1000,max_tokens=500"), 100, account)  # 20 cents a call.
    assert fake.answer.most > 1
    assert 9 < account.spent <= 10
    assert sum(isinstance(answer, BudgetSpent) for answer in answers) == 100 - len(fake.requests)


async def test_the_last_call_gets_the_reply_that_the_cap_affords_and_is_no_fault_if_cut_off(fake, models):
    fake.replies(Raw("It was a dark and", stop="length"))
    with pytest.raises(BudgetSpent):
        await models("openai/x,price=0/1000").write(PROMPT, Meter(Account(cap=1)))
    assert [request.body["max_completion_tokens"] for request in fake.requests] == [1000]


async def test_a_server_that_bills_more_than_was_set_aside_is_allowed_for_from_then_on(fake, models):
    fake.answer, account, model = Crowd(), Account(cap=5.5), models("openai/x,price=1000/0")  # A dollar a call.
    short = Prompt("judge", "", (Text("?"),))
    await model.ask(short, Answer, Meter(account))
    await asyncio.gather(*(model.ask(short, Answer, Meter(account)) for _ in range(20)), return_exceptions=True)
    assert account.spent == pytest.approx(5)


async def test_input_that_is_billed_high_sets_no_more_aside_for_output(fake, models):
    fake.answer, account, model = Crowd(), Account(cap=3), models(A_DOLLAR_A_CALL)
    for _ in range(3):
        await model.ask(Prompt("judge", "", (Text("?"),)), Answer, Meter(account))
    assert account.spent == 3


@pytest.mark.parametrize("text", ["plain words " * 50, "1.25,3.75 " * 50, "计算器" * 50, "if(a[i]>=b){x++}" * 50])
def test_what_is_set_aside_is_above_the_likely_size(text):
    assert token_upper_bound(Prompt("judge", "", (Text(text),)), "") - 300 >= 1.2 * likely_tokens(text) > 0
