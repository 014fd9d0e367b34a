"""The code-review agent: has a model read the source against the checkpoints."""

from typing import Literal

from appjudge.agents.checks import source
from appjudge.agents.code_review.injection import find_injections
from appjudge.agents.code_review.listing import source_listing
from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence, Finding, LoadResult, Prediction, Review, Severity
from appjudge.agents.request import task_text
from appjudge.agents.transcript import event_lines, without_selectors
from appjudge.base import clip
from appjudge.browser.changes import fit
from appjudge.models.model import ModelFault
from appjudge.models.prompt import Image, Part, Prompt, Reply, Text
from appjudge.models.templates import as_data, render
from appjudge.tasks.task import Verdict

MAX_FINDINGS = 20
_MAX_FIRST_SCREEN = 3000


class _Found(Reply):
    kind: Literal["bug", "missing", "addresses_judge"]
    severity: Severity | None = None
    checkpoints: list[str] = []  # noqa: RUF012
    file: str | None = None
    line: int | None = None
    text: str


class _Predicted(Reply):
    # In this order, so that the verdict is written after its grounds.
    checkpoint: str
    reason: str
    verdict: Verdict
    sure: bool


class _Reading(Reply):
    guide: str
    findings: list[_Found]
    predictions: list[_Predicted] = []  # noqa: RUF012
    leads: list[str]


class CodeReviewAgent:
    name = "code_review"
    checks = source.CHECKS
    prompts = ("review", "task", "first_screen")

    async def gather(self, context: AppContext, evidence: Evidence) -> Review:
        return await _review(context, evidence.opening)


async def _review(context: AppContext, load_result: LoadResult) -> Review:
    findings = find_injections(context.app, load_result)
    checkpoints = context.task.unscripted
    if context.model is None or not checkpoints or context.app.running:
        return Review(findings=tuple(findings))
    listing, has_all_code = source_listing(context.app)
    first_screen = [
        *map(without_selectors, fit(load_result.snapshot.lines, _MAX_FIRST_SCREEN)),
        *(f"! {line}" for line in event_lines(load_result.events)),
    ]
    screenshot = load_result.screenshot
    images = [Image("The page when it opens:", context.screenshots[screenshot])] if screenshot else []
    parts: tuple[Part, ...] = (
        Text(task_text(context.task, checkpoints), cache=True),
        Text(render("first_screen", conditions=context.conditions, page=first_screen), cuttable=True),
        *images,
        Text("# Source\n" + as_data(listing), cuttable=True),
    )
    try:
        answer = await context.model.ask(Prompt("review", render("review"), parts), _Reading, context.meter)
    except ModelFault as fault:
        return Review(findings=tuple(findings), faults=(str(fault),))

    files = source.text_files(context.app)
    ids = {checkpoint.id for checkpoint in checkpoints}
    injections = {(finding.kind, finding.file, finding.line) for finding in findings}
    leads = [clip(lead, 400) for lead in answer.reply.leads[:MAX_FINDINGS]]
    for found in answer.reply.findings[:MAX_FINDINGS]:
        if (found.kind, found.file, found.line) in injections:
            continue
        lines = files.get(found.file or "", [])
        line = found.line if found.line and 1 <= found.line <= len(lines) else None
        # A bug needs a real line, and only one who has read all the source can say what is missing from it.
        if not (has_all_code and not answer.shortened if found.kind == "missing" else line):
            leads.append(clip(found.text, 400))
            continue
        about = [id for id in dict.fromkeys(found.checkpoints) if id in ids]
        findings.append(
            Finding(
                id=f"f{len(findings) + 1}",
                kind=found.kind,
                checkpoint=about[0] if about else None,
                other_checkpoints=tuple(about[1:]),
                severity=found.severity,
                text=clip(found.text, 500),
                file=found.file if line else None,
                line=line,
                excerpt=clip(lines[line - 1].strip(), 200) if line else "",
            )
        )
    predictions = {
        each.checkpoint: Prediction(**dict(each) | {"reason": clip(each.reason, 400)})
        for each in answer.reply.predictions
        if each.checkpoint in ids
    }
    return Review(
        guide=clip(answer.reply.guide, 3000),
        findings=tuple(findings),
        leads=tuple(leads),
        predictions=tuple(predictions.values()),
    )
