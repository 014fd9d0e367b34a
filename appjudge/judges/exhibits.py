"""One app's evidence as it is shown beside another's, within limits that are the same for both."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

from appjudge.agents.evidence import Evidence, StepResult, Trajectory
from appjudge.agents.screenshots import PER_IMAGE, Shot, ShownScreenshots, other_screens
from appjudge.agents.transcript import (
    event_lines,
    motion_line,
    page_lines,
    step_words,
    trajectory_lines,
    without_selectors,
)
from appjudge.base import clip
from appjudge.browser.changes import fit
from appjudge.judges.citations import cited_steps
from appjudge.judges.record import Record
from appjudge.judges.verdicts import CheckpointResult
from appjudge.models.prompt import Image, Part, Text
from appjudge.models.templates import render

PAGE_CHARACTERS = 3000
STEP_CHARACTERS = 12_000
STEP_IMAGES = 2
CONTACT_SHEETS = 2

_MAX_CHANGES = 400
_MAX_DEFECTS = 6
_MAX_LINE = 240
_MAX_REASON = 500
_STEP_ID = re.compile(r"t\d+\.\d+(?= )")
_SAYS_NOTHING = re.compile(
    r"t\d+\.\d+ screenshot|Repeated .*, with the same results\.|    ! notice: .*not the app's fault"
)
_SURROUNDINGS = re.compile(r'(?<=") in "[^"]*"(?=[,)])')
"""The text around a control that a step found."""


@dataclass(frozen=True)
class Exhibit:
    parts: tuple[Part, ...]
    ids: tuple[str, ...]
    """What its text lets a judge cite, apart from checkpoints."""
    pictures: tuple[str, ...]
    """What its screenshots let a judge cite."""
    verdicts: Mapping[str, str]

    def named(self, name: str) -> list[Part]:
        """Its parts, with a heading and with the name in every caption, so that no image is put to the wrong app."""
        parts = (
            replace(each, caption=f"{name}. {each.caption}") if isinstance(each, Image) else each for each in self.parts
        )
        return [Text(f"# {name}"), *parts]


def attention(a: Record, b: Record) -> dict[str, float]:
    """Each checkpoint's share of the room for steps, the greatest first. It is the same for both apps."""
    weights = {
        ours.id: 4 if ours.verdict != theirs.verdict else 1 if ours.verdict == "yes" else 2
        for ours, theirs in zip(a.checkpoints, b.checkpoints, strict=True)
    }
    return {id: weights[id] / sum(weights.values()) for id in sorted(weights, key=lambda id: -weights[id])}


def exhibit(
    record: Record, evidence: Evidence, screenshots: Mapping[str, bytes], shares: Mapping[str, float]
) -> Exhibit:
    opening, inspection, images = evidence.opening, evidence.inspection, ShownScreenshots(screenshots)
    page = fit(list(map(without_selectors, page_lines(opening.snapshot.lines))), PAGE_CHARACTERS)
    page += [f"! {clip(line, _MAX_LINE)}" for line in event_lines(opening.events)]
    page += [f"! LIMIT of the test: {opening.doubt}"] if opening.doubt else []
    looks = [f"Computed colours: {'; '.join(inspection.colours)}"] if inspection.colours else []
    looks += [f"description, by a model: {clip(inspection.description, _MAX_REASON)}"] if inspection.description else []
    looks += [motion_line(inspection.motion)] if inspection.motion else []
    verdicts = [
        line
        for result in record.checkpoints
        for line in _verdict_lines(result, evidence, round(shares[result.id] * STEP_CHARACTERS))
    ]
    verdicts += [
        f"{each.name} as a whole, from 0 to 1: {each.value:g}. {clip(each.reason, _MAX_REASON)}"
        for each in record.grades
        if each.name != "appearance" and each.value is not None
    ]
    defects = record.defects[:_MAX_DEFECTS]
    stills, sheets = _shots(record, evidence, screenshots, shares)
    text = render(
        "prefer_app",
        "appjudge.judges",
        evidence=evidence,
        page=page,
        looks=looks,
        verdicts=verdicts,
        defects=[f"{each.severity}: {each.text} [{', '.join(each.evidence)}]" for each in defects],
        failed=[
            clip(without_selectors(f"{each.id}: {each.detail}"), _MAX_REASON)
            for each in evidence.checks
            if each.passed is False
        ],
        steps=[_caption(each, evidence) for each in (*stills, *sheets)],
    )

    parts: list[Part] = [Text(text, cuttable=True)]
    parts += images.show("page, as it opens", inspection.whole_screenshot or opening.screenshot)
    parts += images.show("phone, the page as it opens at 375 px", inspection.phone_screenshot)
    parts += images.show_steps(stills, STEP_IMAGES, STEP_IMAGES).get("", ())
    parts += images.show("motion, a sheet of frames", inspection.motion.screenshot if inspection.motion else None)
    parts += [part for each in sheets for part in images.show(f"{each.id}, a sheet of frames", each.name)]

    ids = ["page", *(check.id for check in evidence.checks), *(id for each in defects for id in each.evidence)]
    ids += ["description"] * bool(inspection.description) + ["motion"] * bool(inspection.motion)
    ids += [found[0] for line in verdicts if (found := _STEP_ID.match(line.removeprefix("  ")))]
    pictures = ["phone"] * bool(inspection.phone_screenshot) + [each.id for each in (*stills, *sheets)]
    return Exhibit(tuple(parts), tuple(ids), tuple(pictures), {each.id: each.verdict for each in record.checkpoints})


def _verdict_lines(result: CheckpointResult, evidence: Evidence, room: int) -> Iterator[str]:
    """An unknown verdict's reason is left out, since it may quote a claim that the evidence did not bear out."""
    yield f"{result.id}: {result.verdict}" + f". {clip(result.reason, _MAX_REASON)}" * (result.verdict != "unknown")
    cited = cited_steps(result.evidence, evidence)
    trajectories = {each.id: each for each, _ in cited}.values() or evidence.trials_of(result.id)
    lines = (line for each in trajectories for line in trajectory_lines(each.model_copy(update={"note": ""})))
    # What a cited expectation or screenshot saw is among the changes of the action before it.
    leading = {*result.evidence, *(id for each, index in cited for id, _ in _actions(each, index)[-1:])}
    yield from _within([_brief(line) for line in lines if not _SAYS_NOTHING.fullmatch(line)], room, leading)


def _actions(trajectory: Trajectory, index: int) -> list[tuple[str, StepResult]]:
    """Those that were carried out, up to the step at this index."""
    steps = islice(trajectory.numbered(), index + 1)
    return [(id, result) for id, result in steps if result.step.acts and result.status != "missed"]


def _brief(line: str) -> str:
    return clip(without_selectors(_SURROUNDINGS.sub("", line) if line.startswith("t") else line), _MAX_LINE)


def _within(lines: Sequence[str], room: int, leading: Collection[str]) -> Iterator[str]:
    """Steps within so many characters: first the leading ones, then what they changed, then the others likewise.

    A step's changes are kept together and only with the step, since a part of them would mislead.
    """
    blocks: list[tuple[int, list[str]]] = []
    rank = 0
    for is_change, run in groupby(lines, lambda line: line.startswith(" ") and not line.startswith("    ! LIMIT")):
        if is_change:
            # A line that went and the one that replaced it must both fit.
            changes = fit(
                [clip(line.lstrip(), _MAX_CHANGES // 3) for line in run], _MAX_CHANGES, under_test=["! error"]
            )
            blocks.append((rank + 1, [f"    {line}" for line in changes]))
            continue
        for line in run:
            if step := _STEP_ID.match(line):
                rank = 0 if step[0] in leading else 2
            blocks.append((-1 if line.startswith(("    ! LIMIT", "Repeated")) else rank, [line]))
    kept = set()
    for at in sorted(range(len(blocks)), key=lambda at: (blocks[at][0], -at)):
        rank, block = blocks[at]
        if (size := sum(map(len, block))) <= room and (rank not in (1, 3) or at - 1 in kept):
            room -= size
            kept.add(at)
    for is_kept, places in groupby(range(len(blocks)), kept.__contains__):
        yield from (f"  {line}" for at in places for line in blocks[at][1]) if is_kept else ["  […]"]


def _caption(shot: Shot, evidence: Evidence) -> str:
    ((trajectory, index),) = cited_steps([shot.id], evidence)
    actions = "; ".join(step_words(result) for _, result in _actions(trajectory, index)[-2:]) or "nothing"
    return _brief(f"{shot.id}, testing {trajectory.checkpoint or 'the controls'}, after {actions}")


def _shots(
    record: Record, evidence: Evidence, screenshots: Mapping[str, bytes], shares: Mapping[str, float]
) -> tuple[list[Shot], list[Shot]]:
    """Screenshots and contact sheets of the app in use: its most varied, and one for each leading checkpoint."""
    results = {each.id: each for each in record.checkpoints}
    stills: dict[str, Shot] = {}
    sheets: dict[str, Shot] = {}
    for id in shares:
        taken = [Shot(*step) for each in evidence.trials_of(id) for step in each.numbered() if step[1].screenshot]
        for shot in sorted(taken, key=lambda shot: shot.id in results[id].evidence)[-1:]:
            (sheets if shot.is_contact_sheet else stills).setdefault(shot.name, shot)
    chosen = {shot.name: shot for shot in (*other_screens(evidence, screenshots, PER_IMAGE), *stills.values())}
    has_motion = bool(evidence.inspection.motion and evidence.inspection.motion.screenshot)
    return list(chosen.values())[: STEP_IMAGES * PER_IMAGE], list(sheets.values())[: CONTACT_SHEETS - has_motion]
