import os
import sys
from contextlib import suppress
from pathlib import Path

from conrpg_assets.home import home
from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError


def choose_corpus(name: str | None, asset: str) -> Corpus:
    """The named corpus, or the only one, that has `asset`."""
    ready = [corpus.name for corpus in Corpus.all() if asset in corpus.current()]
    if name in ready or (name is None and len(ready) == 1):
        return Corpus(name or ready[0])
    if not ready:
        raise ConRPGError(f"No corpus in {home()} has its {asset} yet. Use `conrpg run` first.")
    problem = f"{name} has no {asset}." if name else "There are several corpora."
    raise ConRPGError(f"{problem} Give --name with one of: {', '.join(ready)}.")


def champion_model(corpus: Corpus) -> Path:
    """The model with MLflow's alias, which the user may have moved; with none, the latest."""
    store, link = home() / "mlflow.db", corpus.champion
    is_ours = not os.environ.get("MLFLOW_TRACKING_URI")
    # Importing MLflow takes seconds, so it is asked only if its file is newer than the link.
    if not (is_ours and link.exists() and store.exists() and _is_newer(link, store)):
        from conrpg_assets.orchestration.registry import Registry

        try:
            registry = Registry(corpus)
            if not (version := registry.champion()):
                return corpus.model
            champion = registry.output(version)
        except ConRPGError as error:
            print(f"Using the last known champion. {error}", file=sys.stderr)
            return link if link.exists() else corpus.model
        with suppress(OSError):  # the folder may be read-only
            corpus.point(link, champion)
            os.utime(link, follow_symlinks=False)
        return _noting_the_latest(corpus, champion.model)
    return _noting_the_latest(corpus, link)


def _is_newer(link: Path, store: Path) -> bool:
    return link.lstat().st_mtime_ns > store.stat().st_mtime_ns


def _noting_the_latest(corpus: Corpus, champion: Path) -> Path:
    if champion.resolve() != corpus.model.resolve():
        print(f"Using the champion. For the latest, give --model {corpus.model}", file=sys.stderr)
    return champion.resolve()
