"""Reading the problems of a WebApp1K checkout, and selecting among them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import zip_longest
from pathlib import Path

from appjudge.base import InputError, argument, listing
from appjudge.models.templates import render
from appjudge.tasks.app import GenerationPrompt, safe_path
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.documents import read_text
from appjudge.tasks.task import Checkpoint, Task

SUITES = {"single": "tests", "duo": "duo_tests", "trio": "trio_tests", "quartet": "quartet_tests"}
"""The folder of each suite in a checkout."""

MAX_CODE_BYTES = 4 * 2**20
WHOLE_FILE = Checkpoint(id="tests", dimension="dynamic", text="Every test in the file passes.", critical=True)


@dataclass(frozen=True)
class Problem:
    suite: str
    domain: str
    name: str
    tests: str

    @property
    def id(self) -> str:
        return f"{self.domain}/{self.name}"

    @property
    def file(self) -> str:
        """The file name that the solution must have."""
        return f"{self.name}.js"

    @property
    def task(self) -> Task:
        return Task(
            id=self.id,
            prompt=self.tests,
            tags={"domain": self.domain, "suite": self.suite},
            checkpoints=(WHOLE_FILE,),
            draft=False,
        )

    @property
    def asked(self) -> GenerationPrompt:
        return GenerationPrompt(
            request=render("request", "appjudge.benches.webapp1k", file=self.file, tests=self.tests)
        )


@dataclass(frozen=True)
class Suite:
    name: str
    files: Mapping[str, Path]
    """The test files, by their problems' ids."""

    def choose(
        self,
        domains: Sequence[str],
        patterns: Sequence[str],
        limit: int | None,
        answered: Callable[["Suite"], Collection[str]] | None = None,
    ) -> list[Problem]:
        if limit is not None and limit < 1:
            raise InputError(f"{argument('limit')} must be at least 1, not {limit}.")
        ids = _matching(list(self.files), domains, patterns)
        if answered and not (ids := sorted(set(ids).intersection(answered(self)))):
            raise InputError(
                "There is no solution to the chosen problems. "
                f"Check {argument('suite')}, {argument('domains')} and {argument('problems')}."
            )
        return [self._read(id) for id in _round_robin(ids)[:limit]]

    def _read(self, id: str) -> Problem:
        file, (domain, name) = self.files[id], id.split("/")
        if safe_path(f"{id}.test.js") != f"{id}.test.js":
            raise InputError(f"{file}: this name is too long, or has a character that is not allowed. Rename it.")
        if not (tests := read_text(file, MAX_CODE_BYTES)).strip():
            raise InputError(f"{file}: this test file is empty. Restore it, or remove it.")
        return Problem(self.name, domain, name, tests)


def read_suite(checkout: Path, name: str | None, answered: Callable[[Suite], Collection[str]] | None = None) -> Suite:
    """Read the named suite. By default, read the one with the most `answered` problems, or else the first one found."""
    if name is not None and name not in SUITES:
        raise InputError(f"There is no suite {name!r}. Choose among {', '.join(SUITES)}.")
    wanted = {name: SUITES[name]} if name else SUITES
    suites = [Suite(name, files) for name, folder in wanted.items() if (files := _test_files(checkout / folder))]
    if not suites:
        raise InputError(
            f"{checkout}: there is no {SUITES[name or 'single']}/react/<domain>/<name>.test.js here. Give the top "
            "folder of a clone of onekq/WebApp1k."
        )
    return max(suites, key=lambda suite: len(answered(suite))) if answered else suites[0]


def _test_files(folder: Path) -> dict[str, Path]:
    files = sorted(folder.glob("react/[!.]*/[!.]*.test.js"))
    return {f"{file.parent.name}/{file.name.removesuffix('.test.js')}": file for file in files}


def _domain_of(id: str) -> str:
    return id.partition("/")[0]


def _matching(ids: Sequence[str], domains: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Filter ids by domain and by pattern. A pattern is a name or DOMAIN/NAME, and may contain wildcards."""

    def fits(id: str, pattern: str) -> bool:
        return fnmatchcase(id, pattern if "/" in pattern else f"*/{pattern}")

    for domain in domains:
        if domain not in map(_domain_of, ids):
            raise InputError(f"There is no domain {domain!r}. Choose among {listing(map(_domain_of, ids), 30)}.")
    ids = [id for id in ids if not domains or _domain_of(id) in domains]
    for pattern in patterns:
        if not any(fits(id, pattern) for id in ids):
            raise InputError(f"No problem matches {pattern!r}. Those chosen include {listing(ids, 3)}.")
    return [id for id in ids if not patterns or any(fits(id, pattern) for pattern in patterns)]


def _round_robin(ids: Sequence[str]) -> list[str]:
    """Take one problem from each domain in turn, so that a limited or interrupted run covers the domains evenly."""
    domains = grouped((_domain_of(id), id) for id in ids)
    return [id for turn in zip_longest(*domains.values()) for id in turn if id]
