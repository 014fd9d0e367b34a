import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def normalised(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_package_that_is_imported_is_declared():
    """One that only another dependency brings along can vanish in that one's next release."""
    extras = [each for name, group in PROJECT["optional-dependencies"].items() if name != "dev" for each in group]
    declared = set(map(normalised, [*PROJECT["dependencies"], *extras, "appjudge"]))
    declared.add("pandas")  # Only `to_frame` imports it, and says how to get it.
    providers = packages_distributions()
    undeclared = {
        module: str(file.relative_to(ROOT))
        for file in (ROOT / "appjudge").rglob("*.py")
        if "assets" not in file.parts  # That code runs in Label Studio's environment.
        for module in set(imported_by(file)) - sys.stdlib_module_names
        if declared.isdisjoint(map(normalised, [module, *providers.get(module, ())]))
    }
    assert undeclared == {}
