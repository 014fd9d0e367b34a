"""The dynamic-interaction agent: runs the scripted checkpoints, the sweep, and the model's own steps."""

from collections.abc import Mapping

from appjudge.agents.evidence import Evidence, Exploration
from appjudge.agents.explorer import Explorer
from appjudge.agents.logbook import Logbook
from appjudge.agents.sweep import sweep
from appjudge.agents.visit import visit
from appjudge.agents.workbench import Workbench


async def interact(bench: Workbench, evidence: Evidence, undecided: Mapping[str, str]) -> Exploration:
    """Add to the evidence so far. On a second try, `undecided` names the checkpoints, and why each is."""
    checkpoints = [each for each in bench.task.checkpoints if not undecided or each.id in undecided]
    log = Logbook(bench, evidence, patient=evidence.opening.slow or bool(undecided))
    for checkpoint in checkpoints:
        if checkpoint.steps:
            async with visit(bench, patient=log.patient) as page:
                await page.run(checkpoint.steps, "last")
            await log.add(checkpoint.id, "task", page.results)
    unscripted = [checkpoint for checkpoint in checkpoints if not checkpoint.steps]
    if not any(trial.author == "sweep" for trial in log.trials):
        results, log.unrun = await sweep(bench, patient=log.patient, covered=bool(bench.model and unscripted))
        await log.add(None, "sweep", results)
    if bench.model and unscripted:
        await Explorer(bench, bench.model, evidence, log).explore(unscripted, undecided)
    return log.close()
