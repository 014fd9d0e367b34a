import os
import shutil

import pytest

from appjudge import Conditions, ModelSpec, Task
from appjudge.agents.context import AppContext
from appjudge.agents.visit import visit
from appjudge.browser.chromium import Chromium
from appjudge.judges.executor import Job, LocalExecutor
from appjudge.judges.settings import Settings
from appjudge.models.model import Model
from appjudge.models.providers import PROVIDERS
from appjudge.models.usage import Meter
from tests.fake_model import FakeModel
from tests.helpers import page
from tests.servers import Registry


@pytest.fixture(autouse=True)
def no_real_providers(monkeypatch):
    known = [name for each in PROVIDERS.values() for name in (*each.key_variables, each.url_variable)]
    for name in os.environ:
        if name.startswith(("OPENAI_", "ANTHROPIC_", "AWS_", "CLOUD_ML_", "LANGSMITH_", "LANGCHAIN_", *known)):
            monkeypatch.delenv(name)
    monkeypatch.setattr("appjudge.models.model.FIRST_PAUSE", 0.001)


@pytest.fixture(scope="session")
def loopback_registry():
    with Registry() as server:
        yield server


@pytest.fixture(autouse=True)
def registry(request, monkeypatch, tmp_path_factory, loopback_registry):
    """Gives each test empty caches and, unless it is marked `registry`, an npm registry with nothing in it."""
    caches = tmp_path_factory.mktemp("caches")
    monkeypatch.setenv("APPJUDGE_CACHE", str(caches / "appjudge"))
    if any(map(request.node.get_closest_marker, ("registry", "install"))):
        return None
    for name in os.environ:
        if name.lower().startswith("npm_config_"):
            monkeypatch.delenv(name)
    settings = {"registry": loopback_registry.url, "cache": caches / "npm", "userconfig": caches / "npmrc"}
    for name, value in (settings | {"noproxy": "127.0.0.1"}).items():
        monkeypatch.setenv(f"npm_config_{name}", str(value))
    return loopback_registry.emptied()


@pytest.fixture
def one_install(registry, request, monkeypatch, tmp_path_factory):
    """Lets the tests of one file share what they fetch and install."""
    monkeypatch.setenv("APPJUDGE_CACHE", str(tmp_path_factory.getbasetemp() / f"cache-{request.path.stem}"))


@pytest.fixture
def without_bubblewrap(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "bwrap" else which(name))


@pytest.fixture
def fake():
    server = FakeModel()
    yield server
    server.close()


@pytest.fixture(scope="session")
async def browser():
    async with Chromium() as chromium:
        yield chromium


@pytest.fixture
def take(browser):
    """Take steps on a fresh page, past any failure, and return the visit."""

    async def run(app, *steps, cdn=None, **conditions):
        app = page(app) if isinstance(app, str) else app
        context = AppContext.of(Task(id="t", prompt="p"), app, browser, cdn, conditions=Conditions(**conditions))
        async with visit(context) as current:
            await current.run(steps, "none", past_failures=True)
        current.statuses = [result.status for result in current.results]
        current.events = [str(event) for result in current.results for event in result.events]
        current.lines = current.snapshot.lines
        return current

    return run


@pytest.fixture
async def models(fake):
    """Make models that talk to the fake server."""
    made = []

    def make(spec="openai/judge"):
        made.append(Model(ModelSpec.parse(spec, fake.url)))
        return made[-1]

    yield make
    for model in made:
        await model.close()


@pytest.fixture
def judged(browser):
    """Take one app through the whole graph. Returns its evidence, its checkpoints' results by id, and its result."""

    async def run(app, task, *members, **conditions):
        app = page(app) if isinstance(app, str) else app
        specs = {member.spec: member for member in members}
        settings = Settings.resolve(list(specs), None, None, conditions=Conditions(**conditions), cdn="off")
        executor = LocalExecutor(settings, {"max_pages": None, "allow_unconfined": False, "trace": False}, None)
        executor._browser = browser
        task = Task.model_validate(task).model_copy(update={"draft": False} if members else {})
        done = await executor.run(Job(task, app), specs, Meter())
        return done.evidence, {each.id: each for each in done.checkpoints}, done.result

    return run
