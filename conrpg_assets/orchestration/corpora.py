"""Corpora as Dagster's partitions, and their files as an observed asset."""

import dagster as dg

from conrpg_assets.inbox import files_of, signature
from conrpg_assets.readers.corpus_files import matches
from conrpg_assets.store.corpus import Corpus

CORPORA = "corpora"
PARTITIONS = dg.DynamicPartitionsDefinition(name=CORPORA)
FILES = dg.AssetKey("corpus_files")
_VERSION = "dagster/data_version"


def observe_files(instance: dg.DagsterInstance, corpus: Corpus) -> None:
    """Tells Dagster if they have changed."""
    files = files_of(path for source in corpus.last_request().corpus for path in matches(source))
    tags = {_VERSION: signature(files)}
    own = dg.AssetRecordsFilter(FILES, asset_partitions=[corpus.name])
    last = [record.asset_observation for record in instance.fetch_observations(own, 1).records]
    if not any(one and one.tags[_VERSION] == tags[_VERSION] for one in last):
        instance.report_runless_asset_event(
            dg.AssetObservation(
                FILES, metadata={"files": len(files)}, partition=corpus.name, tags=tags
            )
        )
