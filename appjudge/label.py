"""The human loop, with a function for each `appjudge label` command.

from appjudge import label

label.sample("run", 150)
label.push("run", label.Studio("https://labels.example.org", token, apps_url="https://lab.example.org"))
"""

from appjudge.calibration.labelling.forms import export
from appjudge.calibration.labelling.intake import Intake, import_labels
from appjudge.calibration.labelling.progress import Status, status, table
from appjudge.calibration.labelling.sampling import Drawn, queue_unsure, sample
from appjudge.calibration.labelling.serving import Served, serve
from appjudge.calibration.labelling.studio import Pushed, Studio, adjudicate, pull, push, second_look
from appjudge.calibration.labelling.unblinded import UnblindedAnswer, overrule, unblinded_answers, undo_overrule

__all__ = [
    "Drawn", "Intake", "Pushed", "Served", "Status", "Studio", "UnblindedAnswer", "adjudicate", "export",
    "import_labels", "overrule", "pull", "push", "queue_unsure", "sample", "second_look", "serve", "status", "table",
    "unblinded_answers", "undo_overrule",
]  # fmt: skip
