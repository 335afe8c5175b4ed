"""One `conrpg ui`, with Dagster's real daemon, driven through a browser and the inbox."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import Request, urlopen

import dagster as dg
import psutil
import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect

from conrpg_assets.home import dagster_url, inbox, mlflow_url, tracking_uri
from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError
from tests import tiny
from tests.assets.conftest import conrpg, instance, write_jsonl

MARKUP = "<b id=bold>[link](http://127.0.0.1/x)</b>"


def wait_for(condition, seconds=400):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.5)
    pytest.fail("timed out")


def runs(name):
    return instance().get_runs(dg.RunsFilter(tags={"dagster/partition": name}))


def outcome(name):
    return wait_for(lambda: [run for run in runs(name) if run.is_finished])[0]


def status(asset, name):
    node = f'assetNodeOrError(assetKey: {{path: ["{asset}"]}})'
    query = f'{{ {node} {{ ... on AssetNode {{ staleStatus(partition: "{name}") }} }} }}'
    body, headers = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    with urlopen(Request(f"{dagster_url()}/graphql", body, headers)) as answer:
        return json.load(answer)["data"]["assetNodeOrError"]["staleStatus"]


@pytest.fixture
def served(finished, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        monkeypatch.setenv("CONRPG_DAGSTER_PORT", str(a.getsockname()[1]))
        monkeypatch.setenv("CONRPG_MLFLOW_PORT", str(b.getsockname()[1]))
        with pytest.raises(ConRPGError, match="Set CONRPG_DAGSTER_PORT"):
            conrpg("ui")
    monkeypatch.setenv("CONRPG_INBOX_QUIET_SECONDS", "1")
    command = [sys.executable, "-c", "from conrpg_assets.cli.main import main; main()", "ui"]
    with subprocess.Popen(command, env=os.environ) as process:
        try:
            wait_for(lambda: urlopen(dagster_url()) and urlopen(mlflow_url()))
            yield finished
        finally:
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
    wait_for(lambda: not any(c.is_running() and c.status() != "zombie" for c in children), 30)


def test_a_day_with_the_servers(served, page, tmp_path):
    (served / "inbox_settings").mkdir()
    (served / "inbox_settings" / "default.yaml").write_text(
        "profile: smoke\nreuse: village\ndistillation: {sentences: 0}"
    )
    write_jsonl(inbox() / "dropped.jsonl", tiny.documents(30))
    (inbox() / "broken.jsonl").write_text("{")

    texts = [f"{MARKUP} is here {n}. {text}" for n, text in enumerate(tiny.documents(30))]
    file = write_jsonl(tmp_path / "town.jsonl", texts)
    materialize_in_browser(page, "town", {"corpus": [str(file)], "profile": "smoke"})
    wait_for(lambda: runs("town"))
    page.goto("about:blank")  # the run's page would take a core from the run
    assert outcome("town").is_success
    checked = instance().all_logs(
        outcome("town").run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION
    )
    assert [one.dagster_event.event_specific_data.passed for one in checked] == [True] * 8

    page.goto(f"{dagster_url()}/assets/selected_pairs?view=checks")
    expect(page.get_by_text("enough_rows").first).to_be_visible()
    expect(page.get_by_text("Succeeded").nth(7)).to_be_visible()
    page.goto(f"{dagster_url()}/assets/corpus_shards?view=partitions&partition=town")
    expect(page.get_by_text(MARKUP).first).to_be_visible()
    assert page.locator("#bold").count() == 0

    client = MlflowClient(tracking_uri())
    names = ["village (smoke)", "town (smoke)"]
    ids = [run.info.run_id for run in client.search_runs(["1"]) if run.info.run_name in names]
    page.goto(f'{mlflow_url()}/#/compare-runs?runs={json.dumps(ids)}&experiments=["1"]')
    for text in ("Comparing 2 Runs", *names, "candidates.contexts.kept"):
        expect(page.get_by_text(text).first).to_be_attached()

    assert outcome("dropped").is_success
    assert Corpus("dropped").champion.exists()
    assert "broken.jsonl:1: it is not a JSON object" in str(
        instance().all_logs(outcome("broken").run_id)
    )
    assert status("corpus_shards", "town") == "FRESH"
    write_jsonl(file, texts[1:])
    wait_for(lambda: status("corpus_shards", "town") == "STALE")
    assert [len(runs(name)) for name in ("dropped", "broken", "town")] == [1, 1, 1]


def materialize_in_browser(page, name, config):
    page.goto(f"{dagster_url()}/locations/conrpg_assets.definitions/jobs/pipeline")
    page.get_by_role("button", name=re.compile("Materialize all")).click(modifiers=["Shift"])
    page.get_by_role("button", name="Add new partition").click()
    page.get_by_placeholder("name").last.fill(name)
    page.get_by_role("button", name="Save").click()
    launchpad = page.get_by_role("dialog").filter(has_text="Launchpad")
    expect(launchpad.get_by_placeholder("Partition")).to_have_value(name)
    launchpad.locator(".CodeMirror").first.click()
    page.keyboard.press("Control+A")
    # The editor hands its text on after a pause.
    with page.expect_response(lambda answer: f"{name}.jsonl" in (answer.request.post_data or "")):
        page.keyboard.insert_text(json.dumps({"resources": {"conrpg": {"config": config}}}))
    launchpad.get_by_role("button", name="Materialize").click()
