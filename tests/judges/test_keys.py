import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import appjudge
from appjudge.agents.built_in import AGENTS
from appjudge.judges import comparing
from appjudge.judges.prompting import judge_prompts
from appjudge.judges.scorers import BUILT_IN

PACKAGE = Path(appjudge.__file__).parent
KEYS = """
import sys
from appjudge import Checkpoint, Task
from appjudge.judges.bench import Bench
from appjudge.judges.keys import task_key
from appjudge.judges.settings import Settings
from appjudge.models import templates
from pathlib import Path

def keys():
    templates.fingerprint.cache_clear()
    task = Task(id="t", prompt="p", draft=False, checkpoints=[Checkpoint(id="c", dimension="dynamic", text="t")])
    looks = Bench(name="b", title="B", scoring="checklist", metric="pass", grades_appearance=True)
    ways = {"whole": {}, "unused": {"without": ["dynamic"]}, "holistic": {"scorer": "holistic"}, "looks": {"bench": looks}}
    found = {name: task_key(task, Settings.resolve("openai/m", None, None, **more)) for name, more in ways.items()}
    found["guided"] = task_key(task.model_copy(update={"guidance": "g"}), Settings.resolve("openai/m", None, None))
    return found | {"no model": task_key(task, Settings())}

for name in sys.argv[1:]:
    before, file = keys(), Path("appjudge", name)
    file.write_text(file.read_text() + "Edited.")
    print(",".join(way for way, key in keys().items() if key != before[way]))
"""
AFFECTED = {
    "agents/prompts/review.md": "whole,unused,holistic,looks,guided",
    "agents/prompts/untrusted.md": "whole,unused,holistic,looks,guided",
    "models/prompts/repair.md": "whole,unused,holistic,looks,guided",
    "agents/prompts/explore.md": "whole,holistic,looks,guided",
    "judges/prompts/judge.md": "whole,looks,guided",
    "agents/prompts/guidance.md": "guided",
    "judges/prompts/untested.md": "unused",
    "judges/prompts/holistic.md": "holistic",
    "judges/prompts/appearance.md": "looks",
    "agents/prompts/draft.md": "",
    "benches/web_bench/prompts/request.md": "",
}


def test_editing_a_prompt_changes_the_keys_of_the_records_that_use_it_and_no_others(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "appjudge")
    done = subprocess.run([sys.executable, "-c", KEYS, *AFFECTED], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert dict(zip(AFFECTED, done.stdout.splitlines(), strict=True)) == AFFECTED


@pytest.mark.parametrize("package", ["agents", "judges"])
def test_every_template_is_in_some_key(package):
    """Drafted checkpoints are in the key themselves, so the prompt that drafted them is not."""
    texts = [file.read_text() for file in PACKAGE.glob("*/prompts/*.md")]
    included = {name for text in texts for name in re.findall(r'include "(\w+)\.md"', text)}
    declared = {name for agent in AGENTS for name in agent.prompts} | {
        "appearance",
        "appearance_limit",
        "draft",
        *comparing.PROMPTS,
    }
    declared |= {
        name for rule in BUILT_IN.values() for tested in (True, False) for name in judge_prompts(rule, tested=tested)
    }
    assert {file.stem for file in PACKAGE.glob(f"{package}/prompts/*.md")} <= declared | included
