import pytest

from tests.helpers import COUNTER_TASK
from tests.hosting.projects.examples import EXAMPLES, VITE_REACT, app_of

pytestmark = [pytest.mark.registry, pytest.mark.usefixtures("one_install")]


@pytest.mark.parametrize("name", EXAMPLES)
async def test_a_working_project_passes(judged, name):
    evidence, _, result = await judged(app_of(EXAMPLES[name]), COUNTER_TASK)
    assert result.outcome == "pass", result.reason
    assert [check for check in evidence.checks if check.name in ("errors", "resources") and not check.passed] == []
    assert evidence.opening.doubt is None
    assert not evidence.opening.snapshot.holding("Count: 9")  # Which Tailwind hides.


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({**VITE_REACT, "src/App.tsx": "export default () => <p>"}, "App.tsx"),
        ({**VITE_REACT, "src/App.tsx": "import 'undeclared'; export default 1"}, "undeclared"),
        ({**EXAMPLES["next-14"], "app/page.tsx": "import './gone'; export default () => null"}, "./gone"),
    ],
    ids=["syntax", "dependency", "next"],
)
async def test_a_project_that_does_not_compile_fails_with_the_cause(judged, files, reason):
    _, _, result = await judged(app_of(files), COUNTER_TASK)
    assert result.outcome == "fail"
    assert reason in result.reason
