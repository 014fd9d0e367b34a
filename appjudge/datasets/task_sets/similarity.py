"""Pairwise similarity between prompts, fast enough for thousands of them."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from scipy import sparse

from appjudge.base import InputError, argument

Measure = Literal["edits", "ngrams", "quote", "words", "meaning", "family"]
Floats = NDArray[np.float32]
Hashes = NDArray[np.int64]
Mask = NDArray[np.bool_]

NGRAM = 5
SHORT = 20
"""In a prompt with fewer words than this, one word can change the subject, so word overlap is not used."""

_BLOCK = 256
_Q = 3
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af"
_TOKEN = re.compile(f"[{_UNSPACED}]|[^ {_UNSPACED}]+")
_WORDS = re.compile(f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)")
_IDLE_SPACE = re.compile(f"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])")


@dataclass(frozen=True)
class Limits:
    """The similarity, from 0 to 1, at which each measure removes a task. None turns a measure off."""

    edits: float | None = 0.9
    ngrams: float | None = 0.6
    words: float | None = 0.75
    """Word overlap, which is only measured against a test set."""
    meaning: float | None = 0.55
    """The cosine similarity of embeddings, against a test set."""
    duplicate_meaning: float | None = 0.95
    """The cosine similarity of embeddings, within the set."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not 0 < limit <= 1:
                raise InputError(f"{argument(name)} must be a similarity above 0 and at most 1, not {limit:g}.")


class Match(NamedTuple):
    other: int
    measure: Measure
    score: float


def folded(text: str) -> str:
    """Normalize text by removing case, punctuation, invisible characters, and differences of width or spacing."""
    text = unicodedata.normalize("NFKC", text).casefold()
    kinds = {ord(each): unicodedata.category(each) for each in set(text)}
    table = {code: " " * (kind != "Cf") for code, kind in kinds.items() if kind.startswith(("P", "Cf"))}
    return _IDLE_SPACE.sub("", " ".join(text.translate(table).split())) or text.strip()


def _hashes(members: Iterable[Hashable]) -> Hashes:
    return np.fromiter(set(map(hash, members)), np.int64)


def _words(text: str) -> Hashes:
    """Where there are no spaces, each pair of neighbouring characters stands for a word."""
    return _hashes(word for run, spaced in _WORDS.findall(text) for word in ([spaced] if spaced else pairwise(run)))


def _length_in_words(text: str) -> float:
    return sum(len(run) / 2 or 1 for run, _ in _WORDS.findall(text))


def _ngrams(text: str) -> Hashes:
    tokens = _TOKEN.findall(text)
    return _hashes(zip(*(tokens[start:] for start in range(NGRAM)), strict=False))


def _trigrams(text: str) -> Hashes:
    """The character trigrams of a text. Repeats are numbered, so that the result behaves as a multiset."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)
    trigrams = np.sort(codes[:-2] << 42 | codes[1:-1] << 21 | codes[2:])
    return np.asarray(trigrams * 0x5851F42D4C957F2D + np.arange(len(trigrams)) - np.searchsorted(trigrams, trigrams))


def _swaps_a_word(text: str, other: str) -> bool:
    """Whether a word was replaced with a different one, such as Mars with Venus, and not merely misspelled."""
    ours, theirs = (dict.fromkeys(_TOKEN.findall(each)) for each in (text, other))
    lost = "".join(word for word in ours if word not in theirs)
    gained = "".join(word for word in theirs if word not in ours)
    return bool(lost and gained) and Levenshtein.normalized_similarity(lost, gained) <= 0.8


class _Sets:
    """Computes intersection sizes by matrix multiplication: dense for common members, and sparse for the rest."""

    def __init__(self, sets: Iterable[Hashes]) -> None:
        rows = list(sets)
        self.sizes = np.array(list(map(len, rows)), np.float32)
        _, columns, counts = np.unique(np.concatenate(rows), return_inverse=True, return_counts=True)
        starts = np.cumsum([0, *map(len, rows)])
        matrix = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(rows), len(counts)))
        is_common = counts > len(rows) / 16
        self._common, self._rare = matrix[:, is_common].toarray(), matrix[:, ~is_common & (counts > 1)]

    def shared(self, start: int = 0, count: int | None = None) -> Iterator[Floats]:
        """For each set from `start` on, how many members it shares with each earlier one, or with the first `count`."""
        for first in range(start, len(self.sizes), _BLOCK):
            block, others = slice(first, first + _BLOCK), slice(count or first + _BLOCK)
            rare = self._rare[block] @ self._rare[others].T
            for this, row in enumerate(self._common[block] @ self._common[others].T + rare.toarray(), first):
                yield row[:this]


class Texts:
    """Prompts, identified by position. `vectors` are their embeddings: unit vectors, or zeros where there is none."""

    def __init__(self, prompts: Sequence[str], vectors: Floats | None = None) -> None:
        self._texts = list(map(folded, prompts))
        self._vectors = vectors
        self._characters = np.array(list(map(len, self._texts)), np.float32)
        self._lengths = np.array(list(map(_length_in_words, self._texts)))
        self._trigrams, self._ngrams = _Sets(map(_trigrams, self._texts)), _Sets(map(_ngrams, self._texts))

    def overlaps(self, tests: int, limits: Limits) -> dict[int, Match]:
        """The prompts that overlap with one of the first `tests`, which are the test set."""
        words, all_tests, found = _Sets(map(_words, self._texts)), np.ones(tests, bool), {}
        shared = (each.shared(tests, count=tests) for each in (self._trigrams, self._ngrams, words))
        for this, (trigrams, ngrams, common) in enumerate(zip(*shared, strict=True), tests):
            quoted = (ngrams == self._ngrams.sizes[:tests]) & (self._lengths[:tests] >= NGRAM)
            overlap = common / np.maximum(np.minimum(words.sizes[:tests], words.sizes[this]), 1)
            if match := (
                self._by_edits(this, all_tests, trigrams, limits.edits)
                or self._by_ngrams(this, all_tests, ngrams, limits.ngrams)
                or _best("quote", quoted.astype(np.float32), None if limits.ngrams is None else 1)
                or _best("words", overlap * self._both_long(this, tests), limits.words)
                or self._by_meaning(this, all_tests, limits.meaning)
            ):
                found[this] = match
        return found

    def duplicates(self, among: Mask, limits: Limits) -> dict[int, Match]:
        """The prompts in `among` that duplicate an earlier one.

        Only prompts that are kept are matched against, so a chain of small changes cannot link dissimilar prompts.
        """
        kept, found = np.zeros(len(among), bool), {}
        for this, (trigrams, ngrams) in enumerate(zip(self._trigrams.shared(), self._ngrams.shared(), strict=True)):
            if among[this] and (match := self._as_copy(this, kept[:this], trigrams, ngrams, limits)):
                found[this] = match
            else:
                kept[this] = among[this]
        return found

    def last_as_copy(self, limits: Limits) -> Match | None:
        """The earlier prompt that the last one duplicates, if there is one."""
        last = len(self._texts) - 1
        [trigrams], [ngrams] = self._trigrams.shared(last), self._ngrams.shared(last)
        return self._as_copy(last, np.ones(last, bool), trigrams, ngrams, limits)

    def _as_copy(self, this: int, others: Mask, trigrams: Floats, ngrams: Floats, limits: Limits) -> Match | None:
        return (
            self._by_edits(this, others, trigrams, limits.edits)
            or self._by_ngrams(this, others, ngrams, limits.ngrams)
            or self._by_meaning(this, others, limits.duplicate_meaning)
        )

    def _both_long(self, this: int, count: int) -> Mask:
        return np.asarray(np.minimum(self._lengths[:count], self._lengths[this]) >= SHORT)

    def _by_edits(self, this: int, others: Mask, trigrams: Floats, limit: float | None) -> Match | None:
        if limit is None:
            return None
        longer = np.maximum(np.maximum(self._characters[: len(others)], self._characters[this]), 1)
        allowed = np.floor(longer * (1 - limit) + 1e-3)
        # An edit changes at most three trigrams (Ukkonen's q-gram bound), which rules out most pairs cheaply.
        possible = others & (trigrams >= longer - (_Q - 1) - _Q * allowed)
        text, is_long, scores = self._texts[this], self._both_long(this, len(others)), np.zeros(len(others), np.float32)
        for other in np.flatnonzero(possible).tolist():
            edits = Levenshtein.distance(text, self._texts[other], score_cutoff=int(allowed[other]))
            if edits <= allowed[other] and (is_long[other] or not _swaps_a_word(text, self._texts[other])):
                scores[other] = 1 - edits / longer[other]
        return _best("edits", scores, limit)

    def _by_ngrams(self, this: int, others: Mask, shared: Floats, limit: float | None) -> Match | None:
        union = self._ngrams.sizes[: len(others)] + self._ngrams.sizes[this] - shared
        return _best("ngrams", shared / np.maximum(union, 1) * (others & self._both_long(this, len(others))), limit)

    def _by_meaning(self, this: int, others: Mask, limit: float | None) -> Match | None:
        if self._vectors is None:
            return None
        return _best("meaning", self._vectors[: len(others)] @ self._vectors[this] * others, limit)


def _best(measure: Measure, scores: Floats, limit: float | None) -> Match | None:
    if limit is None or not scores.size:
        return None
    other = int(scores.argmax())
    score = round(float(scores[other]), 5)
    return Match(other, measure, score) if score >= limit else None
