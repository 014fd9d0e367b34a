"""What `doctor` says of models: a few small calls show what a run would otherwise find out at a higher price."""

import io
import logging
import random
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Annotated, Literal, get_args

import typer

from appjudge.base import InputError, SetupError, plural
from appjudge.models.model import Model, ModelFault
from appjudge.models.prompt import Image, Prompt, Reply, Text
from appjudge.models.providers import PROVIDERS, first_set
from appjudge.models.sizes import likely_tokens
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Meter, Tokens, how_to_price, list_price, price, total

Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="PROVIDER/NAME",
        help="Check this model in place of the machine, with three calls and about 10,000 tokens. It may be repeated.",
    ),
]
Line = tuple[Literal["ok", "note", "missing"], str]
Colour = Literal["red", "green", "blue", "yellow", "black", "white"]

_FILLER_LINES = 700
"""About 10,000 tokens, which is well over the context that local servers have by default."""


class Sum(Reply):
    sum: int


class Halves(Reply):
    left: Colour
    right: Colour


class Codes(Reply):
    first: str
    second: str


def keys_line() -> Line:
    if found := [name for each in PROVIDERS.values() if (name := first_set(*each.key_variables))]:
        return "ok", f"Keys are set in {', '.join(found)}. To try one, add --model PROVIDER/NAME."
    return "note", "No provider's key is set, such as OPENAI_API_KEY or ANTHROPIC_API_KEY. Only --model needs one."


async def check_models(
    models: Sequence[str], base_url: str | None, install: bool, show: Callable[[str, str], None]
) -> bool:
    """Returns whether every model is fit to judge."""
    if not models or install:
        raise InputError("--base-url needs --model, and --model checks only models, so it does not go with --install.")
    is_fit = True
    for spec in [ModelSpec.of(model, base_url) for model in models]:
        async for status, text in _check_model(spec):
            show(status, text)
            is_fit &= status != "missing"
    return is_fit


async def _check_model(spec: ModelSpec) -> AsyncIterator[Line]:
    """The calls go through the same code as a run's, with the same options."""
    meter, log = Meter(), logging.getLogger("appjudge")
    try:
        model = Model(spec)
    except SetupError as error:
        yield "missing", str(error)
        return
    was_disabled, log.disabled = log.disabled, True  # The lines say what the model's warnings would.
    try:
        structured = await _structured_output(model, meter)
        versions = " and ".join(meter.versions.get(str(spec), ()))
        yield (
            "ok",
            f"{spec} answers, " + (f"and its server calls it {versions}" if versions else "and names no version"),
        )
        yield structured
        for check in (_images, _context):
            try:
                yield await check(model, meter)
            except ModelFault as fault:
                yield "missing", str(fault)
    except (SetupError, ModelFault) as error:
        yield "missing", str(error)
    finally:
        log.disabled = was_disabled
        await model.close()
    for line in _price(spec, meter):
        yield line


def _prompt(role: str, *parts: Text | Image) -> Prompt:
    return Prompt(role, "Reply in JSON.", parts)


def _question(check: str, **values: object) -> Text:
    from appjudge.models.templates import render

    return Text(render("probe", "appjudge.models", check=check, **values))


async def _structured_output(model: Model, meter: Meter) -> Line:
    await model.ask(_prompt("structured_output", _question("sum")), Sum, meter)
    if not model.takes_schema:
        return "note", f"{model.spec}: its server takes no JSON schema, so the schema goes in the prompt. That works."
    if any(call.usage.failed_calls and call.usage.output_tokens for call in meter.calls):
        return "note", f"{model.spec}: its first reply did not fit the JSON schema. Each such reply costs another call."
    return "ok", f"{model.spec} keeps to a JSON schema"


async def _images(model: Model, meter: Meter) -> Line:
    import PIL.Image

    spec, without = model.spec, "It can judge forms and text, but not shapes or layout."
    if not spec.images:
        return "note", f"{spec} is sent no images, as you asked. {without}"
    left, right = random.sample(get_args(Colour), 2)
    picture = PIL.Image.new("RGB", (400, 200), right)
    picture.paste(left, (0, 0, 200, 200))
    picture.save(jpeg := io.BytesIO(), "JPEG")
    try:
        prompt = _prompt("images", Image("The image:", jpeg.getvalue()), _question("image"))
        seen = (await model.ask(prompt, Halves, meter)).reply
    except ModelFault:
        if model.takes_images:
            raise
    if not model.takes_images:
        return "note", f"{spec}: its server takes no images. {without}"
    if (seen.left, seen.right) != (left, right):
        return "missing", (
            f"{spec} called an image {seen.left} and {seen.right} that is {left} and {right}, so it would guess at "
            "screenshots. Choose another model, or add the option images=no."
        )
    return "ok", f"{spec} sees images"


async def _context(model: Model, meter: Meter) -> Line:
    spec, codes = model.spec, [str(code) for code in random.sample(range(100_000, 1_000_000), 2)]
    question = _question("codes", codes=codes, lines=_FILLER_LINES)
    size = f"about {round(likely_tokens(question.text), -3):,} tokens"
    try:
        answer = await model.ask(_prompt("context", question), Codes, meter)
    except ModelFault as fault:
        return "missing", f"{fault}. The request had {size}, and those of a run are often longer."
    if [answer.reply.first.strip(), answer.reply.second.strip()] != codes:
        return "missing", (
            f"{spec} did not find what stood at both ends of a request of {size}, so it would overlook evidence. "
            f"{spec.service.context_remedy}, or choose another model."
        )
    if answer.shortened:
        return (
            "note",
            f"{spec} read {size} only with less room for its reply, so it will see only a part of large apps.",
        )
    listed = list_price(spec, Tokens(1, 1))
    window = listed and listed.model.context_window
    return "ok", f"{spec} reads a request of {size} whole" + (f" (its listed context is {window:,})" if window else "")


def _price(spec: ModelSpec, meter: Meter) -> Iterator[Line]:
    from appjudge.report.phrases import dollars

    # Prices can rise with the size of a request, so these are for small ones.
    reading, writing = price(spec, Tokens(1000, 0)), price(spec, Tokens(0, 1000))
    if reading is None or writing is None:
        yield "note", f"The price of {spec} is unknown, so --max-cost cannot be kept. {how_to_price(spec)}"
    else:
        source = "as you stated" if spec.price else "by the list price"
        rates = f"${reading * 1000:g} per million input tokens and ${writing * 1000:g} per million output tokens"
        yield "ok", f"{spec} costs {rates}, {source}"
    used = total(call.usage for call in meter.calls)
    if used.calls > used.failed_calls and not used.input_tokens:
        yield "note", f"{spec}: its server reports no token counts, so costs are unknown and --max-cost cannot be kept."
    elif used.input_tokens:
        tokens = f"{used.input_tokens + used.output_tokens:,} tokens"
        yield (
            "ok",
            f"This check took {plural(used.calls, 'call')} and {tokens}" + f", for {dollars(used)}" * bool(used.cost),
        )
