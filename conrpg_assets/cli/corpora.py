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
