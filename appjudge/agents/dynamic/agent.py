"""The dynamic-interaction agent: runs the scripted checkpoints, the sweep, and the model's own steps."""

from collections.abc import Sequence

from appjudge.activity import doing
from appjudge.agents.checks import behaviour
from appjudge.agents.context import AppContext
from appjudge.agents.dynamic.dead import fatal_error
from appjudge.agents.dynamic.explorer import Explorer
from appjudge.agents.dynamic.recorder import Recorder
from appjudge.agents.dynamic.sweep import sweep
from appjudge.agents.evidence import Evidence, Exploration, StepResult
from appjudge.agents.visit import visit
from appjudge.tasks.step import Step


class DynamicAgent:
    name = "dynamic"
    checks = behaviour.CHECKS
    prompts = ("explore", "task", "briefing", "leads", "setups", "plan", "move", "progress", "running")

    async def gather(self, context: AppContext, evidence: Evidence) -> Exploration:
        """Add to the evidence so far. A second try takes only the checkpoints that are undecided."""
        undecided = context.undecided
        checkpoints = [each for each in context.task.checkpoints if not undecided or each.id in undecided]
        # A running app's first page is patient already, since a second may meet what it left on the server.
        recorder = Recorder(context, evidence, patient=bool(evidence.opening.slow or undecided or context.app.running))
        # On a second try, a script could pass or fail by what its first try or the sweep left on the server.
        skips_scripts = bool(undecided and context.app.running and not context.app.running.reset)
        for each in checkpoints:
            if each.steps and not skips_scripts:
                with doing(f"checkpoint {each.id}"):
                    results = await _follow_script(context, each.steps, patient=recorder.patient)
                    await recorder.add(each.id, "task", results)
        unscripted = [checkpoint for checkpoint in checkpoints if not checkpoint.steps]
        needs_tester = bool(context.model and unscripted)
        if not any(trajectory.author == "sweep" for trajectory in recorder.trajectories):
            with doing("sweeping the controls"):
                await _sweep(context, recorder, covered=needs_tester)
                if needs_tester and not context.app.running:  # The proof sends events to every control.
                    taken = [result for each in recorder.trajectories for result in each.steps]
                    recorder.fatal_error = await fatal_error(context, evidence, taken)
        if context.model and unscripted and not recorder.fatal_error:
            await Explorer(context, context.model, evidence, recorder).explore(unscripted)
        return recorder.close()


async def _sweep(context: AppContext, recorder: Recorder, *, covered: bool) -> None:
    """A sweep chooses its steps as it goes, so if the page was too slow to take the first, it starts again."""
    swept = await sweep(context, patient=recorder.patient, covered=covered)
    if swept.results[0].status == "fault" and not recorder.patient:
        recorder.patient = True
        swept = await sweep(context, patient=True, covered=covered)
    recorder.uncovered, recorder.screens = swept.uncovered, swept.screens
    await recorder.add(None, "sweep", swept.results)


async def _follow_script(context: AppContext, steps: Sequence[Step], *, patient: bool) -> list[StepResult]:
    """A pass that a limit of ours could have produced is tried again with the longer limits."""
    async with visit(context, patient=patient, controls=False) as page:
        passed = await page.run(steps, "last", is_script=True)
    if passed and not patient and any(result.passed_in_doubt for result in page.results):
        return await _follow_script(context, steps, patient=True)
    return page.results
