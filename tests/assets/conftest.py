import json
import shutil

import dagster as dg
import pytest
from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore as RegistryStore
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore as TrackingStore
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from conrpg_assets.cli import run
from conrpg_assets.cli.main import app
from conrpg_assets.home import dagster_home
from conrpg_assets.stages import runner
from conrpg_assets.stages.graph import STAGES
from tests import tiny


def use_home(patch, home):
    patch.setenv("CONRPG_HOME", str(home))
    for name in ("DAGSTER_HOME", "MLFLOW_TRACKING_URI"):
        patch.setenv(name, "")


def conrpg(*arguments, stdin=None):
    """Runs the command in this process and returns what it printed."""
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def sql(query, name="village"):
    return [
        json.loads(line) for line in conrpg("sql", query, "--name", name, "--json").splitlines()
    ]


def instance():
    return dg.DagsterInstance.from_config(str(dagster_home()))


def computed(printed):
    """The assets that a run's summary does not show as cached."""
    rows = [line.split() for line in printed.partition("Funnel")[0].splitlines()]
    return [row[0] for row in rows if row and row[0] in STAGES and row[1] != "cached"]


def write_jsonl(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


@pytest.fixture
def home(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture(scope="session")
def corpus_file(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("corpus") / "village.jsonl", tiny.documents())


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, corpus_file):
    """A home, at an awkward path, in which the smoke profile has run once; and its output."""
    home = tmp_path_factory.mktemp("first") / "it's a=b home*"
    with pytest.MonkeyPatch.context() as patch:
        use_home(patch, home)
        printed = conrpg("run", corpus_file, "--profile", "smoke")
    shutil.copytree(home, home.with_name("pristine"), symlinks=True)
    return home, printed


@pytest.fixture
def finished(first_run, monkeypatch):
    """That home, as the first run left it."""
    home, _ = first_run
    use_home(monkeypatch, home)
    # MLflow keeps its connections, and they would go on reading the file that is replaced.
    for store in (TrackingStore, RegistryStore):
        for engine in store._engine_map.values():
            engine.dispose()
    shutil.rmtree(home)
    shutil.copytree(home.with_name("pristine"), home, symlinks=True)
    return home


@pytest.fixture
def stages_alone(finished, monkeypatch):
    """`conrpg run` calls the stages itself, as Dagster and MLflow would add seconds to each run."""

    def execute(corpus, request, assets):
        corpus.remember(request)
        made = {
            a: runner.materialize(STAGES[a], corpus, request, print) for a in assets if a in STAGES
        }
        return {a: {"cached": dg.MetadataValue.bool(cached)} for a, (_, cached) in made.items()}

    monkeypatch.setattr(run, "_execute", execute)
    return finished


@pytest.fixture(autouse=True)
def unworn_process():
    """However long earlier tests took, stages run in this process, where tests can patch them."""
    runner._seconds_on_models.clear()


@pytest.fixture
def page():
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    # It looks up no host, so nothing but our own servers can be reached.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=[offline])
        yield chromium.new_page(viewport={"width": 1500, "height": 1000})
