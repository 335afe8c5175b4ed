import os
import subprocess
import sys

import psutil
import pytest

from conrpg_assets.stages import runner
from conrpg_assets.stages.fresh_process import call_in_fresh_process
from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError
from tests.assets.conftest import conrpg, sql
from tests.assets.errand import act


def test_the_log_comes_back_from_another_process():
    lines = []
    call_in_fresh_process(act, "finish", log=lines.append)
    [pid] = lines
    assert int(pid) != os.getpid()


@pytest.mark.parametrize(
    ("how", "kind", "message"),
    [
        ("refuse", ConRPGError, "^Bad input.$"),
        ("crash", RuntimeError, "KeyError: 'a slip'"),
        ("die", ConRPGError, "status 9"),
    ],
)
def test_failures_come_back(how, kind, message):
    with pytest.raises(kind, match=message):
        call_in_fresh_process(act, how, log=lambda line: None)


def test_a_finished_process_leaves_no_semaphore_behind():
    program = """
from conrpg_assets.stages.fresh_process import call_in_fresh_process
from tests.assets.errand import hold_a_lock
call_in_fresh_process(hold_a_lock, log=print)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("held\n", "")


def test_it_ends_when_its_parent_is_killed():
    program = """
from conrpg_assets.stages.fresh_process import call_in_fresh_process
from tests.assets.errand import act
call_in_fresh_process(act, "hang", log=print)
"""
    with subprocess.Popen([sys.executable, "-uc", program], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    child.wait(timeout=20)
    assert not child.is_running()


def test_a_stage_gives_the_same_result_there(stages_alone, monkeypatch):
    before, output = sql("FROM ranking_weights"), Corpus("village").current()["ranking_weights"]
    (output.folder / "manifest.json").unlink()
    output.part("ranking_weights").unlink()
    worked_here = [runner._SECONDS_UNTIL_WORN]
    monkeypatch.setattr(runner, "_seconds_on_models", worked_here)
    conrpg("run", "--name", "village")
    assert output.part("ranking_weights").exists()
    assert len(worked_here) == 1
    assert sql("FROM ranking_weights") == before
