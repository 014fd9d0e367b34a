"""The dynamic-interaction agent: runs the scripted checkpoints, the sweep, and the model's own steps."""

from collections.abc import Sequence

from appjudge.agents.checks import behaviour
from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.explorer import Explorer
from appjudge.agents.dynamic.recorder import Recorder
from appjudge.agents.dynamic.sweep import sweep
from appjudge.agents.evidence import Evidence, Exploration, StepResult
from appjudge.agents.visit import visit
from appjudge.tasks.step import Step


class DynamicAgent:
    name = "dynamic"
    checks = behaviour.CHECKS
    prompts = ("explore", "task", "briefing", "setups", "plan", "move", "progress")

    async def gather(self, context: AppContext, evidence: Evidence) -> Exploration:
        """Add to the evidence so far. A second try takes only the checkpoints that are undecided."""
        undecided = context.undecided
        checkpoints = [each for each in context.task.checkpoints if not undecided or each.id in undecided]
        recorder = Recorder(context, evidence, patient=evidence.opening.slow or bool(undecided))
        for each in checkpoints:
            if each.steps:
                await recorder.add(each.id, "task", await _follow_script(context, each.steps, patient=recorder.patient))
        unscripted = [checkpoint for checkpoint in checkpoints if not checkpoint.steps]
        if not any(trajectory.author == "sweep" for trajectory in recorder.trajectories):
            results, recorder.uncovered, recorder.screens = await sweep(
                context, patient=recorder.patient, covered=bool(context.model and unscripted)
            )
            await recorder.add(None, "sweep", results)
        if context.model and unscripted:
            await Explorer(context, context.model, evidence, recorder).explore(unscripted, undecided)
        return recorder.close()


async def _follow_script(context: AppContext, steps: Sequence[Step], *, patient: bool) -> list[StepResult]:
    """A pass that a limit of ours could have produced is tried again with the longer limits."""
    async with visit(context, patient=patient) as page:
        passed = await page.run(steps, "last")
    if passed and not patient and any(result.passed_in_doubt for result in page.results):
        return await _follow_script(context, steps, patient=True)
    return page.results
