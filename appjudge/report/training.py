"""Training data: the generations that reach minimum scores, and chosen and rejected pairs for preference training."""

import json
import logging
import posixpath
import re
from collections import Counter
from collections.abc import Mapping

from appjudge.base import InputError, argument, listing, plural
from appjudge.calibration.votes import required_preferences
from appjudge.judges.grades import BEST_APPEARANCE
from appjudge.judges.preferences import SIDES
from appjudge.judges.record import Record
from appjudge.judges.scorecard import Scorecard
from appjudge.runs.folder import Run
from appjudge.tasks.app import App, GenerationPrompt
from appjudge.tasks.readers.replies import app_from_reply
from appjudge.tasks.task import DIMENSIONS

Bars = Mapping[str, float]
"""The minimum for each named score: `pass` (1), `checkpoints`, a dimension, or `appearance`."""

_LOCK_FILE = re.compile(r"(^|/)(package-lock\.json|yarn\.lock|pnpm-lock\.yaml)$")

log = logging.getLogger("appjudge")


def training_rows(run: Run, bars: Bars | None = None, per_task: int | None = None) -> str:
    """By default, export the apps that pass.

    With `per_task`, keep only that many of each task's best apps, across all systems.
    """
    bars = bars or {"pass": 1}
    _check(run, bars, per_task)
    reached = [
        (scores, record)
        for record in run.records
        if record.app and (scores := _qualifying_scores(run, record, bars)) is not None
    ]
    kept: dict[str, dict[str, str]] = {task: {} for task in run.tasks}
    dropped: Counter[str] = Counter()
    for _, record in sorted(reached, key=lambda each: each[0], reverse=True):
        app, own = run.app(record), kept[record.task]
        if record.findings:
            dropped["with a prompt injection"] += 1
        elif app.unfinished:
            dropped["truncated"] += 1
        elif (answer := _answer(app)) is None:
            dropped["with files that are not text"] += 1
        elif answer in own:
            dropped["identical to another"] += 1
        elif len(own) != per_task:
            own[answer] = json.dumps({"messages": [*_prompt(run, record.task, app.asked), *_reply(answer)]})
    if dropped:
        which = listing(f"{count:,} {why}" for why, count in dropped.items())
        log.warning(f"Left out {plural(dropped.total(), 'app')} that qualified: {which}.")
    if not reached:
        log.warning(f"None of the run's {plural(len(run.records), 'app')} is known to reach the required scores.")
    else:
        _warn_of_contamination(run)
    return "".join(f"{row}\n" for own in kept.values() for row in own.values())


def dpo_rows(run: Run) -> str:
    """The pairs that have a winner, in TRL's conversational preference format with an explicit prompt."""
    records = {record.id: record for record in run.records}
    rows: dict[str, None] = {}
    dropped: Counter[str] = Counter()
    for each in required_preferences(run):
        if each.winner not in SIDES:
            dropped["tied" if each.winner else "undecided"] += 1
            continue
        winner, loser = (each.a, each.b) if each.winner == "model_a" else (each.b, each.a)
        apps = run.app(records[winner]), run.app(records[loser])
        chosen, rejected = map(_answer, apps)
        if records[winner].findings:
            dropped["whose winner has a prompt injection"] += 1
        elif apps[0].unfinished:
            dropped["whose winner is truncated"] += 1
        elif not (chosen and rejected):
            dropped["with an app that is empty, or has files that are not text"] += 1
        elif len(asked := {app.asked for app in apps if app.asked}) > 1:
            dropped["whose apps answer different prompts"] += 1
        else:
            prompt = _prompt(run, each.task, next(iter(asked), None))
            row = json.dumps({"prompt": prompt, "chosen": _reply(chosen), "rejected": _reply(rejected)})
            dropped["identical to another"] += row in rows
            rows[row] = None
    if dropped := +dropped:
        which = "; ".join(f"{count:,} {why}" for why, count in dropped.items())
        log.warning(f"Left out {dropped.total():,} of {plural(len(run.preferences), 'pair')}: {which}.")
    if rows:
        _warn_of_contamination(run)
    return "".join(f"{row}\n" for row in rows)


def _warn_of_contamination(run: Run) -> None:
    if bench := run.settings.bench:
        log.warning(f"If these are {bench.title}'s test tasks, training on them contaminates the benchmark.")


def _check(run: Run, bars: Bars, per_task: int | None) -> None:
    run.require_apps("exported as training data")
    if per_task is not None and per_task < 1:
        raise InputError(f"{argument('per_task')} must be at least 1, not {per_task}.")
    settings = run.settings
    known = ["pass", *["checkpoints"] * (not settings.rule.is_holistic), *DIMENSIONS * settings.has_dimensions]
    known += ["appearance"] * settings.grades_appearance
    for name, minimum in bars.items():
        if name not in known:
            raise InputError(
                f"{argument('bars')} names {name!r}, but this run has no such score. It has {', '.join(known)}."
            )
        if not 0 < minimum <= (best := BEST_APPEARANCE if name == "appearance" else 1):
            raise InputError(f"In {argument('bars')}, {name} must be above 0 and at most {best}, not {minimum:g}.")


def _qualifying_scores(run: Run, record: Record, bars: Bars) -> list[float] | None:
    """The scores by which the best apps are chosen.

    It is None unless the app reaches every minimum in every repeat, with unknown verdicts counted as failures.
    """
    repeats = [(each, each.scorecard(run.tasks[each.task])) for each in run.repeats_of(record)]
    lowest = [min(_lower_bound(each, card, name) for each, card in repeats) for name in bars]
    if any(score < minimum for score, minimum in zip(lowest, bars.values(), strict=True)):
        return None
    return [*lowest, min(card.overall()[0] for _, card in repeats)]


def _lower_bound(record: Record, card: Scorecard, name: str) -> float:
    if name == "pass":
        return record.outcome == "pass"
    if name in DIMENSIONS:
        return card.dimensions()[name][0]
    return (card.appearance() if name == "appearance" else card.share())[0]


def _answer(app: App) -> str | None:
    """The model's original reply if it holds the whole app, and otherwise the files in the format of `generate`."""
    if app.reply is not None and (app.asked or app_from_reply(app.reply).files == app.files):
        return app.reply
    try:
        texts = {path: content.decode() for path, content in app.files.items() if not _LOCK_FILE.search(path)}
    except UnicodeDecodeError:
        return None
    if list(texts) == ["index.html"]:
        return _fenced("index.html", texts["index.html"])
    return "\n\n".join(f"#### {path}\n{_fenced(path, text)}" for path, text in texts.items())


def _fenced(path: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{posixpath.splitext(path)[1][1:]}\n{text.rstrip()}\n{fence}"


def _prompt(run: Run, task: str, asked: GenerationPrompt | None) -> list[dict[str, str]]:
    asked = asked or GenerationPrompt(request=run.tasks[task].prompt)
    turns = {"system": asked.instructions, "user": asked.request}
    return [{"role": role, "content": text} for role, text in turns.items() if text]


def _reply(answer: str) -> list[dict[str, str]]:
    return [{"role": "assistant", "content": answer}]
