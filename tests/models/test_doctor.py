import base64
import io
import re
from contextvars import copy_context

import PIL.Image
import PIL.ImageColor
import pytest
from typer.testing import CliRunner

from appjudge.cli.main import app
from tests.fake_model import Raw

COLOURS = ("red", "green", "blue", "yellow", "black", "white")


def colour_at(picture, x):
    pixel = picture.getpixel((x, 100))
    return min(
        COLOURS, key=lambda name: sum(abs(a - b) for a, b in zip(pixel, PIL.ImageColor.getrgb(name), strict=True))
    )


def able(request):
    if request.images:
        url = next(part["image_url"]["url"] for part in request.parts if "image_url" in part)
        picture = PIL.Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
        return {"left": colour_at(picture, 100), "right": colour_at(picture, 300)}
    if codes := re.findall(r"code is (\d+)", request.text):
        return {"first": codes[0], "second": codes[-1]}
    return {"sum": 42, "left": "red", "right": "red"}


@pytest.fixture
def doctor(fake):
    def run(answer, model="openai/gpt-6.2-sol"):
        fake.answer = answer
        arguments = ["doctor", "--model", model, "--base-url", fake.url]
        # A command has messages name its flags from then on, which other tests must not inherit.
        result = copy_context().run(CliRunner().invoke, app, arguments, catch_exceptions=False)
        return result.exit_code, result.output

    return run


def test_a_model_that_works_takes_three_calls_and_shows_its_version_and_price(doctor, fake):
    status, shown = doctor(able)
    assert (status, len(fake.requests), {line.split()[0] for line in shown.splitlines()}) == (0, 3, {"ok"})
    assert "calls it gpt-6.2-sol-0101" in shown
    assert re.search(r"costs \$[\d.]+ per million input", shown)


@pytest.mark.parametrize(
    ("when", "reply", "status", "line"),
    [
        (lambda _: True, Raw("Wrong key", status=401), 2, "missing .*Put a valid key in OLLAMA_API_KEY"),
        (lambda it: it.schema, Raw("response_format is unavailable", status=400), 0, "note .*takes no JSON schema"),
        (lambda it: it.images, Raw("image input is not supported", status=400), 0, "note .*takes no images"),
        (lambda it: it.images, {"left": "red", "right": "red"}, 2, "missing .*images=no"),
        (lambda it: "codes" in it.text, Raw("{}", input_tokens=4096), 2, "missing .*OLLAMA_CONTEXT_LENGTH"),
        (lambda it: "codes" in it.text, {"first": "1", "second": "2"}, 2, "missing .*both ends"),
        (lambda _: False, None, 0, "note .*price=IN/OUT"),
    ],
)
def test_what_a_model_lacks_is_shown_with_the_remedy(doctor, when, reply, status, line):
    code, shown = doctor(lambda request: reply if when(request) else able(request), "ollama/qwen3:8b")
    assert (code, bool(re.search(line, shown))) == (status, True), shown
