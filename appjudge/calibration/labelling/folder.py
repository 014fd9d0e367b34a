"""The `labels` folder of a run: the sampled cases and the raters' labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Literal

from filelock import FileLock
from pydantic import Field

from appjudge.base import Frozen, InputError, SetupError, StrPath
from appjudge.calibration.labelling.cases import LabelCase, Unit, questions
from appjudge.calibration.tables import Key
from appjudge.judges.record import Record
from appjudge.runs.folder import Layout, Run, read_model
from appjudge.tasks.task import Dimension, Verdict
from appjudge.writing import write_atomically

RunOrPath = Run | StrPath


class LabelSample(Frozen):
    name: str = ""
    """Marks its projects in Label Studio. It is set by the first draw, and never changes."""
    seed: int | None = None
    cutoffs: dict[Unit, dict[str, str]] = Field(default_factory=dict)
    """For each system, the highest random key drawn. Every item with a key up to it belongs to the sample."""
    cases: tuple[LabelCase, ...] = ()


class Annotation(Frozen):
    """One rater's answers on one case. `unknown` is "cannot tell"."""

    case: str
    account: str
    """The rater's account in Label Studio."""
    name: str = ""
    """The name that the user gave that rater, if any."""
    given_at: str
    edited_at: str = ""
    final: bool = False
    """Whether it is the adjudicator's."""
    answers: dict[str, Verdict]
    looks: Verdict
    """The answer on static quality."""
    ratings: dict[Dimension, int] = Field(default_factory=dict)
    note: str = ""
    origin: str = ""
    """The task in Label Studio that it was pulled from."""
    withdrawn: bool = False
    """Whether it has since been deleted there."""

    @property
    def rater(self) -> str:
        return self.name or self.account


class TableLabel(Frozen):
    """A row of an imported score table."""

    key: Key
    case: str
    """The id of its app's case when it was imported, which shows whether the app has changed since."""
    rater: str
    score: float
    probability: float | None = None
    choice: Literal["sample", "random", "other"]
    """How its table's items were chosen: all within the drawn sample, at random by declaration, or neither."""


class Answers(Frozen):
    forms: tuple[Annotation, ...] = ()
    rows: tuple[TableLabel, ...] = ()
    skipped: tuple[str, ...] = ()
    """The cases that any rater has skipped."""


class LabelFolder:
    """A snapshot of the folder: each file is read once, on first use."""

    def __init__(self, run: RunOrPath) -> None:
        self.run = run if isinstance(run, Run) else Run(run)
        self._path = Layout(self.run.path).labels
        self._files = {LabelSample: self._path / "sample.json", Answers: self._path / "answers.json"}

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
    def cases(self) -> dict[str, LabelCase]:
        """The drawn and queued cases whose app and questions are still the run's, shuffled by their hash."""
        return {
            case.id: case
            for case in sorted(self.sample.cases, key=lambda case: case.id)
            if (now := self.case_now(case.key, unsure=case.unsure)) and now.id == case.id
        }

    def require_cases(self) -> dict[str, LabelCase]:
        if not self.cases:
            path = self.run.path
            raise InputError(f"{path}: no cases are drawn. Run `appjudge label sample {path} --per-system N`.")
        return self.cases

    @cached_property
    def forms(self) -> list[Annotation]:
        """The annotations that count: each rater's latest on each case, and only the latest adjudication."""
        valid = (form for form in self.answers.forms if form.case in self.cases and not form.withdrawn)
        latest = {
            (form.case, None if form.final else form.rater): form
            for form in sorted(valid, key=lambda form: form.given_at)
        }
        for form in latest.values():
            case = self.cases[form.case]
            if form.answers.keys() != {each.id for each in questions(self.run.tasks[case.task], case.checkpoint)}:
                raise InputError(f"{self._files[Answers]}: the answers on {case} are damaged. Pull or import again.")
        return list(latest.values())

    def write(self, content: LabelSample | Answers) -> None:
        text = content.model_dump_json(indent=1, exclude_defaults=True) + "\n"
        file = self._files[type(content)]
        if not (file.exists() and file.read_bytes() == text.encode()):
            write_atomically(file, text)


@contextmanager
def editing(run: RunOrPath) -> Iterator[LabelFolder]:
    """The folder, read afresh, while no other process may change it."""
    folder = LabelFolder(run)
    lock = FileLock(folder.run.path / ".labels.lock")
    try:
        held = lock.acquire()
    except OSError as error:
        raise SetupError(f"{folder.run.path}: cannot write labels there ({error.strerror}).") from None
    with held:
        yield folder
