"""The `labels` folder of a run: the sampled cases, and the raters' labels and votes."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock
from pydantic import Field, ValidationError

from appjudge.base import Frozen, InputError, SetupError, StrPath, digest, explain
from appjudge.calibration.labelling.cases import (
    CaseVersion,
    LabelCase,
    PairCase,
    Unit,
    questions,
    request,
    same_questions,
)
from appjudge.calibration.tables import Key
from appjudge.judges.record import Record
from appjudge.runs.folder import Layout, Run, read_model
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.documents import read_text
from appjudge.tasks.task import Dimension, Task, Verdict
from appjudge.writing import add_lines, write_atomically

RunOrPath = Run | StrPath
Kind = Literal["second look", "overrule"]
Choice = Literal["left", "right", "tie", "both bad"]
M = TypeVar("M", bound=Frozen)


class LabelSample(Frozen):
    name: str = ""
    """Marks its projects in Label Studio. It is set by the first draw, and never changes."""
    seed: int | None = None
    cutoffs: dict[Unit | Literal["pair"], dict[str, str]] = Field(default_factory=dict)
    """For each system, the highest random key drawn. Every item with a key up to it belongs to the sample."""
    cases: tuple[LabelCase, ...] = ()
    pairs: tuple[PairCase, ...] = ()


class Submitted(Frozen):
    """What one rater submitted on one case, in a blind round."""

    case: str
    account: str
    """The rater's account in Label Studio."""
    name: str = ""
    """The name that the user gave that rater, if any."""
    given_at: str
    edited_at: str = ""
    final: bool = False
    """Whether it is the adjudicator's."""
    note: str = ""
    origin: str = ""
    """The task in Label Studio that it was pulled from."""
    withdrawn: bool = False
    """Whether it has since been deleted there."""

    @property
    def rater(self) -> str:
        return self.name or self.account


class Annotation(Submitted):
    """One rater's answers on one app. `unknown` is "cannot tell"."""

    answers: dict[str, Verdict]
    looks: Verdict
    """The answer on static quality."""
    ratings: dict[Dimension, int] = Field(default_factory=dict)


class PairAnnotation(Submitted):
    """One rater's vote on one pair."""

    choice: Choice | None
    """None is a skip."""


class TableLabel(Frozen):
    """A row of an imported score table."""

    key: Key
    case: str
    """The id of its app's case when it was imported, which shows whether the app or its task has changed since."""
    rater: str
    score: float | None
    """None for a row that has only a note."""
    probability: float | None = None
    choice: Literal["sample", "random", "other"]
    """How its table's items were chosen: all within the drawn sample, at random by declaration, or neither."""
    note: str = ""


class Answers(Frozen):
    forms: tuple[Annotation, ...] = ()
    rows: tuple[TableLabel, ...] = ()
    skipped: tuple[str, ...] = ()
    """The cases of single apps that any rater has skipped."""
    votes: tuple[PairAnnotation, ...] = ()


class SentItem(Frozen):
    """A disputed item that has been sent for a second look."""

    id: str
    key: Key
    case: str
    """The id of its app's case at the time."""
    project: str
    """Marks its project in Label Studio."""


class UnblindedEvent(Frozen):
    """A second look or an overrule, as it stood at one time. An edit or a withdrawal is logged as a later event."""

    kind: Kind
    key: Key
    case: str
    """The id of its app's case at the time."""
    account: str
    name: str = ""
    verdict: Verdict
    """For an app's outcome, `yes` is a pass."""
    note: str = ""
    given_at: str
    edited_at: str = ""
    origin: str = ""
    withdrawn: bool = False
    logged_at: str = ""

    @property
    def rater(self) -> str:
        return self.name or self.account

    @property
    def identity(self) -> tuple[Kind, Key, str, str, str]:
        return self.kind, self.key, self.case, self.account, self.given_at


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def read_log(file: Path, model: type[M]) -> list[M]:
    """A file of JSON Lines, which may not exist yet."""
    found = []
    for number, line in enumerate(read_text(file).splitlines() if file.exists() else (), 1):
        try:
            found.append(model.model_validate_json(line))
        except ValidationError as error:
            raise InputError(
                f"{file}, line {number}: it is damaged ({explain(error)}). Restore or remove it."
            ) from None
    return found


class LabelFolder:
    """A snapshot of the folder: each file is read once, on first use."""

    def __init__(self, run: RunOrPath) -> None:
        self.run = run if isinstance(run, Run) else Run(run)
        self._path = Layout(self.run.path).labels
        self._files = {LabelSample: self._path / "sample.json", Answers: self._path / "answers.json"}
        self._logs = {SentItem: self._path / "second-look.jsonl", UnblindedEvent: self._path / "unblinded.jsonl"}
        self._app_versions: dict[tuple[Key, str], CaseVersion | None] = {}

    @cached_property
    def sample(self) -> LabelSample:
        return read_model(file, LabelSample) if (file := self._files[LabelSample]).exists() else LabelSample()

    @cached_property
    def answers(self) -> Answers:
        return read_model(file, Answers) if (file := self._files[Answers]).exists() else Answers()

    @cached_property
    def apps(self) -> dict[Key, Record]:
        """The records whose app exists, and so can be shown to a rater."""
        return {Key(each.system, each.task, each.sample or ""): each for each in self.run.records if each.app}

    def case_now(self, key: Key, *, unsure: bool = False) -> LabelCase | None:
        """The case of an app or a checkpoint, as the run has it now."""
        if (record := self.apps.get(key.app)) is None:
            return None
        return LabelCase.of(record, self.run.tasks[record.task], key.item or None, unsure=unsure)

    @cached_property
    def _earlier_tasks(self) -> dict[str, list[Task]]:
        return grouped((task.id, task) for task in read_log(Layout(self.run.path).earlier_tasks, Task))

    def versions_of(self, key: Key, id: str, *, unsure: bool = False) -> dict[str, CaseVersion]:
        """Every wording that the case with this id has had, by id.

        It is empty if the app or the request has changed, or if the case's only checkpoint has been removed.
        """
        if (record := self.apps.get(key.app)) is None:
            return {}
        now = self.run.tasks[key.task]
        tasks = [task for task in (now, *self._earlier_tasks.get(key.task, ())) if request(task) == request(now)]

        def case_in(task: Task, checkpoint: str) -> LabelCase:
            return LabelCase.of(record, task, checkpoint or None, unsure=unsure)

        if (seen := next((task for task in tasks if case_in(task, key.item).id == id), None)) is None:
            return {}

        def item_in(task: Task) -> str:
            return same_questions(seen.checkpoints, task.checkpoints).get(key.item, key.item)

        current, versions = case_in(now, item_in(now)), {}
        if not (wanted := questions(now, current.checkpoint)):
            return {}
        for task in tasks:
            asked = questions(task, item_in(task) or None)
            kept = same_questions(asked, wanted)
            versions[case_in(task, item_in(task)).id] = CaseVersion(current, asked, kept, len(kept) == len(wanted))
        return versions

    def key_now(self, key: Key, case: str) -> Key | None:
        """Today's key for a score that was given when its app's case had this id. None if it no longer holds.

        A score that a person gave to a whole app, or to a dimension, rests on the app and the request alone.
        """
        if (key.app, case) not in self._app_versions:
            self._app_versions[key.app, case] = self.versions_of(key.app, case).get(case)
        version = self._app_versions[key.app, case]
        if version is None or (key.item and key.item not in version.kept):
            return None
        return key._replace(item=version.kept.get(key.item, ""))

    @cached_property
    def versions(self) -> dict[str, CaseVersion]:
        """The drawn and queued cases whose app and request are still the run's, by the id of each wording."""
        versions = {}
        for drawn in self.sample.cases:
            place = drawn.model_dump(include={"probability", "late"})
            for id, version in self.versions_of(drawn.key, drawn.id, unsure=drawn.unsure).items():
                versions[id] = version._replace(case=version.case.model_copy(update=place))
        return versions

    @cached_property
    def cases(self) -> dict[str, LabelCase]:
        """Those cases in today's wording, shuffled by their hash."""
        return {id: version.case for id, version in sorted(self.versions.items()) if id == version.case.id}

    def pair_now(self, left: Key, right: Key) -> PairCase | None:
        """The case of two apps, as the run has them now."""
        if left not in self.apps or right not in self.apps:
            return None
        id = digest(left, self.apps[left].app, right, self.apps[right].app, request(self.run.tasks[left.task]))
        return PairCase(id=id, left=left, right=right)

    @cached_property
    def pairs(self) -> dict[str, PairCase]:
        """The drawn pairs whose apps and request are still the run's, shuffled by their hash."""
        drawn = sorted(self.sample.pairs, key=lambda case: case.id)
        return {case.id: case for case in drawn if (now := self.pair_now(case.left, case.right)) and now.id == case.id}

    def standing(self, id: str) -> LabelCase | PairCase | None:
        """The blind case with this id, unless an app or the request has changed."""
        return self.versions[id].case if id in self.versions else self.pairs.get(id)

    @cached_property
    def drawn(self) -> dict[str, LabelCase | PairCase]:
        """Every case that was ever drawn or queued, in each of its wordings."""
        drawn: dict[str, LabelCase | PairCase] = {case.id: case for case in self.sample.cases}
        drawn.update((case.id, case) for case in self.sample.pairs)
        return drawn | {id: version.case for id, version in self.versions.items()}

    def require_cases(self) -> None:
        if not (self.cases or self.pairs):
            path = self.run.path
            raise InputError(
                f"{path}: no cases are drawn. Run `appjudge label sample {path}` with --per-system N or --pairs N."
            )

    def _stands(self, form: Annotation) -> bool:
        return form.case in self.versions and not form.withdrawn

    @cached_property
    def forms(self) -> list[Annotation]:
        """The annotations that count: each rater's latest on each case, and one adjudication.

        That is the latest, except that a rater of the first round never replaces a more independent adjudicator.
        Each is given as an answer to today's wording of its case, so it lacks the checkpoints that are new or reworded.
        """
        latest: dict[tuple[str, str | None], Annotation] = {}
        valid = [(form, self.versions[form.case]) for form in self.answers.forms if self._stands(form)]
        rated = grouped((form.rater, version.case.key.app) for form, version in valid if not form.final)

        def precedence(pair: tuple[Annotation, CaseVersion]) -> tuple[bool, bool, str]:
            apps = rated.get(pair[0].rater, []) if pair[0].final else []
            return pair[1].case.key.app not in apps, not apps, pair[0].given_at

        for form, version in sorted(valid, key=precedence):
            if form.answers.keys() != {each.id for each in version.asked}:
                file = self._files[Answers]
                raise InputError(f"{file}: the answers on {version.case} are damaged. Pull or import again.")
            answers = {now: form.answers[then] for then, now in version.kept.items()}
            if not answers and version.case.unit == "checkpoint":
                continue
            who = version.case.id, None if form.final else form.rater
            earlier = latest[who].answers if who in latest else {}
            latest[who] = form.model_copy(update={"case": version.case.id, "answers": earlier | answers})
        return list(latest.values())

    @cached_property
    def votes(self) -> list[PairAnnotation]:
        """The votes that count: each rater's latest on each pair, or their skip if they cast none."""
        valid = [vote for vote in self.answers.votes if vote.case in self.pairs and not vote.withdrawn]
        valid.sort(key=lambda vote: (vote.choice is not None, vote.given_at))
        return list({(vote.case, vote.rater): vote for vote in valid}.values())

    @cached_property
    def rows(self) -> list[TableLabel]:
        """The imported rows that still hold, under today's keys."""
        keys = ((row, self.key_now(row.key, row.case)) for row in self.answers.rows)
        return [row.model_copy(update={"key": key}) for row, key in keys if key]

    @cached_property
    def sent(self) -> dict[str, SentItem]:
        return {item.id: item for item in read_log(self._logs[SentItem], SentItem)}

    @cached_property
    def unblinded(self) -> dict[tuple[Kind, Key, str, str, str], UnblindedEvent]:
        """The latest event of each answer."""
        events = sorted(read_log(self._logs[UnblindedEvent], UnblindedEvent), key=lambda event: event.logged_at)
        return {event.identity: event for event in events}

    @cached_property
    def _sides(self) -> dict[str, Key]:
        return {id: key for case in self.pairs.values() for id, key in case.sides.items()}

    def case_to_show(self, id: str) -> LabelCase | PairCase | None:
        """The case whose apps a form with this id shows, in any round. A pair's side has an id of its own."""
        if id in self._sides:
            return self.case_now(self._sides[id])
        if item := self.sent.get(id):
            return self.case_now(item.key.app) if self.key_now(item.key, item.case) else None
        return self.standing(id)

    def log(self, entries: Iterable[SentItem | UnblindedEvent]) -> None:
        """A log only grows, so `rejudge` can merge two runs' logs and lose nothing of either."""
        for model, own in grouped((type(entry), entry) for entry in entries).items():
            add_lines(self._logs[model], (json.dumps(entry.model_dump(exclude_defaults=True)) for entry in own))

    def write(self, content: LabelSample | Answers) -> None:
        text = content.model_dump_json(indent=1, exclude_defaults=True) + "\n"
        file = self._files[type(content)]
        if not (file.exists() and file.read_bytes() == text.encode()):
            write_atomically(file, text)


@contextmanager
def editing(run: RunOrPath) -> Iterator[LabelFolder]:
    """The folder, read afresh, while no other process may change it."""
    folder = LabelFolder(run)
    folder.run.require_apps("labelled")
    lock = FileLock(folder.run.path / ".labels.lock")
    try:
        held = lock.acquire()
    except OSError as error:
        raise SetupError(f"{folder.run.path}: cannot write labels there ({error.strerror}).") from None
    with held:
        yield folder
