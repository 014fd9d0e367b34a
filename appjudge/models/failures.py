"""Reading a server's errors, and the way in which it ended a reply."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from appjudge.base import parse_json
from appjudge.models.client import CallFailed, Completion, Problem, Tokens
from appjudge.models.providers import STATUSES, STOP_REASONS, WORDINGS
from appjudge.models.throttle import MAX_PAUSE

_DAILY_LIMIT = re.compile(r"(?!.*per.(min|sec)).*per.day", re.I | re.DOTALL)
_WAIT_IN_BODY = re.compile(
    r"""(?:retryDelay[\\"': ]+|(?:retry|try again) (?:in|after) )(?:(\d+)h)?(?:(\d+)m)?(\d+(?:\.\d+)?) ?(m?)s""", re.I
)


def from_status(status: int, body: object, fallback: str, headers: Mapping[str, str]) -> CallFailed:
    message, wait = _message_of(body, fallback), _wait(body, headers)
    worded = (each.problem for each in WORDINGS if status in each.statuses and re.search(each.pattern, message, re.I))
    problem = next(worded, None) or STATUSES.get(status, "rejected" if 400 <= status < 500 else "busy")
    if status == 402 and "retry-after" in headers:
        problem = "rate_limit"  # OpenRouter: the calls in flight could cost more than the balance.
    elif problem == "rate_limit" and _DAILY_LIMIT.match(message) and not 0 < wait <= MAX_PAUSE:
        problem = "no_credit"  # Some daily quotas refill bit by bit, and then the server names a short wait.
    return CallFailed(problem, f"HTTP {status}: {message}", wait)


def from_connection(error: Exception) -> CallFailed:
    cause = error.__cause__
    problem: Problem = "unreachable" if type(cause).__name__ in ("ConnectError", "ConnectTimeout") else "busy"
    return CallFailed(problem, f"{error} {cause or ''}".strip())


def from_error_in_reply(error: object, tokens: Tokens | None) -> Completion:
    """An error that came with status 200, as it does from a gateway whose provider fails in the middle of a reply."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    # Other codes are about the gateway's own key or request, and the next try may go to another of its providers.
    failure = from_status(int(code) if code in ("402", "429") else 200, error, "the answer has no reply in it", {})
    is_outage = re.fullmatch(r"5\d\d", code) and failure.problem in ("wrong_key", "wrong_model", "no_credit")
    # Only the reply itself can be the model's refusal.
    problem: Problem = "busy" if is_outage or failure.problem == "refusal" else failure.problem
    return Completion("", tokens, problem, failure.detail)


def ended(text: str, tokens: Tokens | None, reason: object, version: object, explanation: str = "") -> Completion:
    """A reply, given the server's reason for ending it. Only a reason that is known to be good makes it an answer."""
    reason = reason if isinstance(reason, str) else ""
    problem = STOP_REASONS.get(reason.partition(":")[0].lower(), "busy")  # Gemini writes `content_filter: RECITATION`.
    detail = f"the server ended the reply with {reason or 'no reason'}{explanation and f' ({explanation})'}"
    if not (problem or text or (tokens and tokens.output)):  # A model that chooses to say nothing still bills a token.
        problem, detail = "busy", "the server sent an empty reply, and counted no output tokens"
    return Completion(text, tokens, problem, detail, version if isinstance(version, str) and version else None)


@contextmanager
def reading_reply() -> Iterator[None]:
    """The SDKs do not validate what comes with status 200, so any field of a reply may be of any type."""
    try:
        yield
    except (AttributeError, TypeError, LookupError):
        raise CallFailed("busy", "the server's answer is not in the form that its API defines") from None


def _wait(body: object, headers: Mapping[str, str]) -> float:
    """The seconds that the server asks us to wait. Gemini has them only in the body."""
    in_body = 0.0
    if found := _WAIT_IN_BODY.search(str(body)):
        hours, minutes, seconds = (float(each or 0) for each in found.groups()[:3])
        in_body = 3600 * hours + 60 * minutes + seconds / (1000 if found[4] else 1)
    with suppress(ValueError):
        if math.isfinite(wait := float(headers.get("retry-after") or in_body)):
            return wait
    return 0


def _message_of(body: object, fallback: str) -> str:
    """The server's own words and codes, out of whichever envelope they came in."""
    if isinstance(body, str) and body.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            body = parse_json(body)
    if isinstance(body, list) and body:
        return _message_of(body[0], fallback)
    if not isinstance(body, dict):
        return body if isinstance(body, str) and body else fallback
    if body.get("error") and not (isinstance(body["error"], str) and body.get("message")):
        return _message_of(body["error"], fallback)
    message = str(body.get("message") or body.get("detail") or fallback)
    if isinstance(metadata := body.get("metadata"), dict) and (cause := _message_of(metadata.get("raw"), "")):
        message += f": {cause}"  # OpenRouter's own message is only "Provider returned error".
    codes = [body.get("code"), body.get("type"), *re.findall(r"\w+PerDay\w*", str(body.get("details")))]
    named = dict.fromkeys(code for code in codes if isinstance(code, str) and code not in ("", "error"))
    return f"{message} ({', '.join(named)})" if named else message
