"""Whatever a release offered still works. tests/surface.py says how to record a release."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
RELEASES = {file.stem: json.loads(file.read_text()) for file in sorted(TESTS.glob("fixtures/released/*.json"))}


@pytest.fixture(scope="module")
def today():
    done = subprocess.run([sys.executable, "-m", "tests.surface"], cwd=TESTS.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def lost_items(old, new, path=""):
    if isinstance(old, list):
        is_widened = "any text" in (new or ())  # A field that took a few words may come to take any.
        lost = (item for item in old if item not in (new or ()) and not (is_widened and item.startswith("'")))
        return [f"{path}: {item} is gone" for item in lost]
    return [loss for key in old for loss in lost_items(old[key], (new or {}).get(key), f"{path} {key}".strip())]


def lost_parameters(old, new):
    """A parameter may gain a position or a default. It may not lose or change one, and a new one must be optional."""

    def parsed(parameters):
        parts = {text: re.fullmatch(r"(?:(\d+):)?([^=]+)(?:=(.*?)(?:\.0)?)?", text).groups() for text in parameters}
        return {
            (name, at if name in ("/", "ARGUMENT") else None): (text, at, default)
            for text, (at, name, default) in parts.items()
        }

    losses = [f"{name} is gone" for name in old if name not in new]
    for name in (name for name in old if name in new):
        before, after = parsed(old[name]), parsed(new[name])
        for key, (text, position, default) in before.items():
            if key not in after:
                losses.append(f"{name}: {text} is gone")
                continue
            now, new_position, new_default = after[key]
            keeps_default = default in (None, new_default) or (default == "?" and new_default is not None)
            if position not in (None, new_position) or not keeps_default:
                losses.append(f"{name}: {text} is now {now}")
        required = (text for key, (text, _, default) in after.items() if key not in before and default is None)
        losses += [f"{name}: {text} is new and required" for text in required]
    return losses


def lost_stored_keys(old, new):
    """A stored model may be moved or renamed, so it is compared with the model that is most like it."""
    nearest = (min((lost_items(old[name], model, name) for model in new.values()), key=len) for name in old)
    return [loss for losses in nearest for loss in losses]


COMPARISONS = {
    "names": lost_items,
    "members": lost_items,
    "signatures": lost_parameters,
    "commands": lost_parameters,
    "outputs": lost_items,
    "models": lost_items,
    "stored": lost_stored_keys,
}


@pytest.mark.parametrize("part", COMPARISONS)
@pytest.mark.parametrize("release", RELEASES)
def test_nothing_that_was_released_is_lost(today, release, part):
    if losses := COMPARISONS[part](RELEASES[release][part], today[part]):
        pytest.fail("\n".join([f"This breaks what was released at {release}:", *losses]), pytrace=False)


@pytest.mark.parametrize(
    ("now", "losses"),
    [
        (["0:tasks", "seed=0"], []),
        (["0:tasks=null", "1:seed=0", "new=1"], []),
        (["0:tasks"], ["f: seed=0 is gone"]),
        (["tasks", "seed=0"], ["f: 0:tasks is now tasks"]),
        (["0:tasks", "seed=1"], ["f: seed=0 is now seed=1"]),
        (["0:tasks", "seed"], ["f: seed=0 is now seed"]),
        (["0:tasks", "seed=0", "out"], ["f: out is new and required"]),
    ],
)
def test_only_a_change_that_breaks_a_caller_counts_as_a_loss(now, losses):
    assert lost_parameters({"f": ["0:tasks", "seed=0"]}, {"f": now}) == losses


def test_a_renamed_stored_model_is_found_and_its_lost_key_is_named():
    old = {"Old": {".": ["id", "inner"], ".inner": ["a", "b"]}}
    new = {"Other": {".": ["id"]}, "New": {".": ["id", "inner", "more"], ".inner": ["a"]}}
    assert lost_stored_keys(old, new) == ["Old .inner: b is gone"]
