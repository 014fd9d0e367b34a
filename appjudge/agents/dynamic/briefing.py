"""The tester's requests. All begin alike, so that a provider can cache that part, and go on with what each needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.episode import Episode
from appjudge.agents.dynamic.leads import sweep_leads
from appjudge.agents.dynamic.plans import MAX_STEPS
from appjudge.agents.dynamic.recorder import Recorder
from appjudge.agents.evidence import Evidence, Trajectory
from appjudge.agents.repetition import ShownChanges
from appjudge.agents.request import task_text
from appjudge.agents.screenshots import Shot, ShownScreenshots
from appjudge.agents.transcript import (
    event_lines,
    finding_line,
    page_lines,
    prediction_line,
    search_lines,
    trajectory_lines,
)
from appjudge.models.prompt import Part, Prompt, Text
from appjudge.models.templates import render
from appjudge.tasks.step import SIGNATURES
from appjudge.tasks.task import Checkpoint

MAX_IMAGES = 3
"""For one checkpoint in one turn."""


@dataclass(frozen=True)
class Briefing:
    context: AppContext
    evidence: Evidence
    recorder: Recorder

    def prompt(self, batch: Sequence[Episode], setups: Mapping[str, Sequence[str]], *, is_first: bool) -> Prompt:
        images = ShownScreenshots(self.context.screenshots)
        parts = [*self._prefix(images), *self._leads(batch, images, is_first=is_first)]
        parts += [Text(render("setups", setups=setups))] if setups else []
        parts += self._first_request(batch, images) if is_first else self._follow_up(batch, images)
        instructions = render("explore", signatures=SIGNATURES, conditions=self.context.conditions, max_steps=MAX_STEPS)
        return Prompt("plan" if is_first else "move", instructions, tuple(parts), family="plan")

    def _prefix(self, images: ShownScreenshots) -> Iterator[Part]:
        opening = self.evidence.opening
        yield Text(task_text(self.context.task), cache=True)
        if opening.server_state:
            yield Text(render("running", opening=opening, is_tester=True))
        if opening.snapshot.graphical:
            yield from self._opening_screenshot(images)
        about = render("briefing", page=page_lines(opening.snapshot.lines), guide=self.evidence.review.guide)
        yield Text(about, cuttable=True, cache=True)

    def _opening_screenshot(self, images: ShownScreenshots) -> list[Part]:
        return images.show("of the page when it opens", self.evidence.opening.screenshot)

    def _leads(self, batch: Sequence[Episode], images: ShownScreenshots, *, is_first: bool) -> Iterator[Part]:
        """A follow-up has the findings about its own checkpoints, and the other screens only if the tester is lost."""
        review, ids = self.evidence.review, {episode.checkpoint.id for episode in batch}
        findings = [
            each for each in review.findings if ids & {*each.checkpoints} or (is_first and not each.checkpoints)
        ]
        leads = list(map(finding_line, findings))
        if is_first:
            swept = [result for each in self.recorder.trajectories if each.author == "sweep" for result in each.steps]
            leads += [*review.leads, *(f"On load: {line}" for line in event_lines(self.evidence.opening.events))]
            leads += sweep_leads(swept, self.recorder.uncovered)
        needs_screens = is_first or any(_is_lost(episode) or not episode.results for episode in batch)
        screens = self.recorder.screens if needs_screens else ()
        if motion := self.evidence.inspection.motion if is_first else None:
            yield from images.show("motion, a sheet of frames", motion.screenshot)
        if leads or screens or motion:
            yield Text(render("leads", motion=motion, screens=screens, leads=leads), cuttable=True)

    def _first_request(self, batch: Sequence[Episode], images: ShownScreenshots) -> Iterator[Part]:
        if not self.evidence.opening.snapshot.graphical:
            yield from self._opening_screenshot(images)  # One is enough to learn what the page's icons mean.
        checkpoints, shown = [episode.checkpoint for episode in batch], ShownChanges()
        undecided = self.context.undecided
        tried = {checkpoint.id: self._history(checkpoint, shown) for checkpoint in checkpoints}
        predicted = {each.checkpoint: prediction_line(each) for each in self.evidence.review.predictions}
        text = render("plan", checkpoints=checkpoints, predicted=predicted, undecided=undecided, tried=tried)
        yield Text(text, cuttable=bool(undecided))

    def _follow_up(self, batch: Sequence[Episode], images: ShownScreenshots) -> Iterator[Part]:
        yield Text(render("move"))
        shown, pages = ShownChanges(), {self.evidence.opening.snapshot.lines: "as it was when it opened"}
        for number, episode in enumerate(batch, len(self.recorder.trajectories) + 1):
            current = Trajectory(id=f"t{number}", checkpoint=None, author="model", steps=tuple(episode.results))
            # The changes are normally enough. The whole page is shown only if the last step missed its target.
            lost, lines = _is_lost(episode), episode.snapshot.lines
            progress = render(
                "progress",
                episode=episode,
                history=[*self._history(episode.checkpoint, shown), *trajectory_lines(current, shown)],
                page=page_lines(lines) if lost and lines not in pages else None,
                likeness=pages.get(lines) if lost else None,
            )
            if lost:
                pages.setdefault(lines, f"as shown above for {episode.checkpoint.id}")
            yield Text(progress, cuttable=True)
            shots = [Shot(id, result) for id, result in list(current.numbered())[episode.seen :]]
            yield from _pictures([shot for shot in shots if _tells_more(shot)], images)

    def _history(self, checkpoint: Checkpoint, shown: ShownChanges) -> list[str]:
        trajectories = [
            trajectory_lines(each, shown) for each in self.recorder.trajectories if each.checkpoint == checkpoint.id
        ]
        searches = [search_lines(search) for search in self.recorder.searches if search.checkpoint == checkpoint.id]
        return [line for lines in (*searches, *trajectories) for line in lines]


def _is_lost(episode: Episode) -> bool:
    return any(last.status == "missed" or last.is_covered for last in episode.results[-1:])


def _tells_more(shot: Shot) -> bool:
    """Whether a step has a screenshot that would tell what the page's text does not."""
    result = shot.result
    was_asked_for = result.step.do == "screenshot" or shot.is_contact_sheet
    return bool(result.screenshot) and (was_asked_for or result.graphical or result.is_covered)


def _pictures(shots: Sequence[Shot], images: ShownScreenshots) -> list[Part]:
    """The last is always at full size, since the tester aims by it."""
    last = [part for shot in shots[-1:] for part in images.show(shot.id, shot.name)]
    earlier = images.show_steps(shots[:-1], MAX_IMAGES - 1, MAX_IMAGES - 1)
    return [*(part for parts in earlier.values() for part in parts), *last]
