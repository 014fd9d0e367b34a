"""Reading solutions from a folder of files or from models' replies."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from appjudge.base import InputError, argument, clean, listing, plural
from appjudge.benches.webapp1k.problems import MAX_CODE_BYTES, Problem, Suite
from appjudge.datasets.replies import ReplyFile, systems_in
from appjudge.tasks.app import App, AppId
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.documents import decode, read_bytes

LAYOUT = "<system>/<sample>/<domain>/<name>.js"

# The benchmark's own archive has an extra `react` folder level, and puts its verdict in each file name.
_SOLUTION_PATH = re.compile(r"([^/]+)/([^/]+)/(?:react/)?([^/]+/[^/]+?)(?:\.success|\.failure)?\.js")
_KEYWORDS = (
    "break", "case", "catch", "class", "const", "continue", "do", "else", "export", "extends", "finally", "for",
    "function", "if", "import", "let", "new", "return", "super", "switch", "this", "throw", "try", "var", "while",
)  # fmt: skip
_FIRST_LINE = re.compile(rf"^[^\S\n]*(?:{'|'.join(_KEYWORDS)})", re.MULTILINE)
_CLOSING_LINE = re.compile(r"^.*```[^\S\n]*$", re.MULTILINE)


def code_in(reply: str) -> str:
    """Extract the code as the benchmark does: from the first line that starts with a keyword to the closing fence."""
    answer = reply.split("</think>", 1)[-1]
    first = _FIRST_LINE.search(answer)
    return (first and _CLOSING_LINE.split(answer[first.start() :], 1)[0]) or answer


@dataclass(frozen=True)
class Solutions:
    apps: Mapping[AppId, App] = field(default_factory=dict)
    samples: Mapping[str, int] = field(default_factory=dict)
    """How many samples of each problem each system was asked for, where that is known."""
    warnings: tuple[str, ...] = ()

    def __or__(self, other: Self) -> Self:
        return type(self)(
            {**self.apps, **other.apps}, {**self.samples, **other.samples}, self.warnings + other.warnings
        )

    @property
    def systems(self) -> list[str]:
        return sorted({*self.samples, *(id.system for id in self.apps)})

    def slots(self, problems: Iterable[str]) -> Iterator[AppId]:
        """Yield every system's sample ids, including the missing ones, for each problem that any system attempted."""
        present = grouped(((id.task, id.system), id.sample) for id in self.apps)
        systems = self.systems
        for task in problems:
            if any((task, system) in present for system in systems):
                for system in systems:
                    wanted = map(str, range(1, self.samples.get(system, 0) + 1))
                    for sample in dict.fromkeys([*wanted, *present.get((task, system), ())]) or [None]:
                        yield AppId(system=system, task=task, sample=sample)


def generated_in(folder: Path, problems: Iterable[Problem], samples: Mapping[str, int]) -> Solutions:
    """Read the generated solutions: as many samples as `samples` gives for a system, or all for one it omits."""
    by_id, apps = {problem.id: problem for problem in problems}, {}
    for system in systems_in(folder):
        for (task, sample), row in ReplyFile(folder, system).rows.items():
            problem = by_id.get(task)
            if problem and row.request == problem.asked.request and int(sample) <= samples.get(system, int(sample)):
                apps[AppId(system=system, task=task, sample=sample)] = App(
                    files={} if row.response is None else {problem.file: code_in(row.response).encode()},
                    reply=row.response,
                    unfinished=problem.file if row.stop == "cut_off" else None,
                    problem=row.error,
                    asked=problem.asked,
                    usage=row.usage.model_dump(),
                )
    return Solutions(apps, samples)


class SolutionFolder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise InputError(f"{path}: there is no such folder. {argument('solutions')} names one that holds {LAYOUT}.")
        self.path = path
        # `rglob` is not used, because it would skip a system or sample folder that is a symbolic link.
        files = (file for depth in range(6) for file in path.glob("[!.]*/" * depth + "[!.]*") if file.is_file())
        names = (file.relative_to(path).as_posix() for file in files)
        self._names = sorted(name for name in names if re.search(r"(?<!\.test)\.[jt]sx?$", name, re.IGNORECASE))

        if not any(map(_SOLUTION_PATH.fullmatch, self._names)):
            raise InputError(f"{path}: there is no solution here. Each goes in {LAYOUT}.")

    def answered(self, suite: Suite) -> set[str]:
        return {id.task for id in self._match(suite)[0]}

    def read(self, suite: Suite, chosen: Iterable[Problem]) -> Solutions:
        (files, unmatched), names = self._match(suite), {problem.id: problem.file for problem in chosen}
        apps = {
            id: App({names[id.task]: decode(read_bytes(self.path / file, MAX_CODE_BYTES), "replace").encode()})
            for id, file in files.items()
            if id.task in names
        }
        left_out = f"Left out {plural(len(unmatched), 'file')} matching no problem of the {suite.name} suite"
        return Solutions(apps, warnings=(f"{left_out}: {listing(unmatched)}.",) if unmatched else ())

    def _match(self, suite: Suite) -> tuple[dict[AppId, str], list[str]]:
        """Split the files into those that solve a problem of the suite and the rest, ignoring case in names."""
        folded = {id.casefold(): id for id in suite.files}
        found: dict[AppId, str] = {}
        unmatched = []
        for name in self._names:
            parts = _SOLUTION_PATH.fullmatch(name)
            if not parts or clean(name) != name or parts[3].casefold() not in folded:
                unmatched.append(clean(name))
                continue
            task = parts[3] if parts[3] in suite.files else folded[parts[3].casefold()]
            if (other := found.setdefault(AppId(system=parts[1], task=task, sample=parts[2]), name)) != name:
                raise InputError(f"{self.path}: {other} and {name} are the same sample of one problem. Remove one.")
        return found, unmatched
