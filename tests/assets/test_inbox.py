import time
from datetime import datetime

import dagster as dg
import pytest

from conrpg_assets.definitions import definitions
from conrpg_assets.orchestration import automation
from conrpg_assets.orchestration.automation import inbox_sensor, nightly_inbox
from tests.assets.conftest import instance as open_instance
from tests.assets.conftest import write_jsonl


@pytest.fixture
def inbox(home, monkeypatch):
    monkeypatch.setenv("CONRPG_INBOX_QUIET_SECONDS", "0")
    (home / "inbox").mkdir(parents=True)
    return home / "inbox"


@pytest.fixture
def tick(inbox):
    """The corpora that a tick of the sensor, or of the schedule, asks to run."""
    instance, repository = open_instance(), definitions.get_repository_def()

    def run(nightly=False):
        if nightly:
            context = dg.build_schedule_context(instance, datetime.now(), repository_def=repository)
            results = nightly_inbox.evaluate_tick(context).run_requests
        else:
            context = dg.build_sensor_context(
                instance_ref=instance.get_ref(), repository_def=repository
            )
            results = inbox_sensor.evaluate_tick(context).run_requests
        return [one.partition_key for one in results]

    return run


def test_a_new_or_changed_corpus_runs_once(inbox, tick):
    write_jsonl(inbox / "news.1.jsonl", ["One."])
    write_jsonl(inbox / "news.2.jsonl", ["Two."])
    assert [tick(), tick(), tick(nightly=True)] == [["news"], [], []]
    write_jsonl(inbox / "news.2.jsonl", ["Two."])
    assert tick() == []
    for text in ("Ten.", "Two."):
        write_jsonl(inbox / "news.2.jsonl", [text])
        assert [tick(nightly=True), tick()] == [["news"], []]
    assert nightly_inbox.default_status == dg.DefaultScheduleStatus.RUNNING


def test_a_half_copied_corpus_waits(inbox, tick, monkeypatch):
    (inbox / "empty").mkdir()
    (inbox / "web").mkdir()
    write_jsonl(inbox / "web" / "a.jsonl", ["One."])
    download = write_jsonl(inbox / "web" / "b.jsonl.crdownload", ["Two."])
    with (inbox / "stalled.txt").open("w") as stream:
        print("Half a", file=stream, flush=True)
        assert tick() == []
    download.rename(download.with_suffix(""))
    monkeypatch.setenv("CONRPG_INBOX_QUIET_SECONDS", "30")
    assert tick() == []
    later = time.time() + 31
    monkeypatch.setattr(time, "time", lambda: later)
    assert tick() == ["stalled", "web"]


def test_a_request_that_never_became_a_run_is_repeated(inbox, tick, monkeypatch):
    write_jsonl(inbox / "新闻.jsonl", ["One."])
    write_jsonl(inbox / "邮件.jsonl", ["Two."])
    assert len(set(first := tick())) == 2
    monkeypatch.setattr(automation, "_SECONDS_TO_LAUNCH", -1)
    assert tick() == first
