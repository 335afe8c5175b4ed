"""What the assets of one Dagster run share: the corpus, its lock, its settings and MLflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import dagster as dg

from conrpg_assets.faults import explained
from conrpg_assets.orchestration.corpora import observe_files
from conrpg_assets.orchestration.launchpad import config_schema, request_from
from conrpg_assets.orchestration.liveness import close_killed_runs, mark_alive
from conrpg_assets.settings.request import Request
from conrpg_assets.store.corpus import DEMO, Corpus
from conrpg_models.errors import ConRPGError

if TYPE_CHECKING:
    from conrpg_assets.orchestration.tracking import Tracker


@dataclass(frozen=True)
class Pipeline:
    corpus: Corpus
    request: Request
    tracker: Tracker


@contextmanager
def plain_failures() -> Iterator[None]:
    try:
        with explained():
            yield
    except ConRPGError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


@dg.resource(config_schema=config_schema(), description="The corpus and the settings of a run.")
def pipeline_resource(context: dg.InitResourceContext) -> Iterator[Pipeline]:
    from conrpg_assets.orchestration.tracking import Tracker, dagster_tags

    instance, run = context.instance, context.run
    assert instance and run
    with plain_failures():
        mark_alive(run.run_id)
        if "dagster/partition" not in run.tags:
            raise ConRPGError("Choose one partition; its name is the corpus's name.")
        corpus = Corpus(run.tags["dagster/partition"])
        is_new = corpus.name != DEMO and corpus.last_request().profile is None
        if is_new and "corpus" not in context.resource_config:
            raise ConRPGError(
                f"{corpus.name} is a new corpus, so it needs files. Open the launchpad and list "
                "them under resources: conrpg: config: corpus."
            )
        with corpus.lock():
            request = request_from(context.resource_config).after(corpus.last_request()).checked()
            corpus.remember(request)
            observe_files(instance, corpus)
            tracker = Tracker(corpus.name, request, str(request.profile), dagster_tags(run.run_id))
            instance.add_run_tags(run.run_id, {"mlflow/url": tracker.url(tracker.run_id)})
            close_killed_runs(instance)
            try:
                yield Pipeline(corpus, request, tracker)
            finally:
                instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)
                tracker.close()
