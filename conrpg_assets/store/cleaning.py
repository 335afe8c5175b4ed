"""Which outputs nothing needs any more."""

import shutil
from collections import Counter
from collections.abc import Iterable

from conrpg_assets.store.corpus import Corpus, Output


def superseded(corpus: Corpus, registered: Iterable[Output]) -> list[Output]:
    """Current, linked and resumable outputs stay, with all behind them.

    So does each registered model, with the pairs that it was trained on.
    """
    links = map(corpus.linked, (corpus.model, corpus.finetuned, corpus.champion))
    roots = filter(None, [*corpus.current().values(), *links, corpus.unfinished()])
    kept = {one for root in roots for one in root.lineage().values()}
    for model in registered:
        behind = model.lineage()
        kept |= {model, *(behind[a] for a in ("paraphrase_model", "selected_pairs") if a in behind)}
    return [output for output in corpus.outputs() if output not in kept]


def bytes_freed(outputs: Iterable[Output]) -> list[int]:
    """A file with several hard links is freed with the last of them."""
    links: Counter[int] = Counter()
    sizes = []
    for output in outputs:
        files = [path.lstat() for path in output.folder.rglob("*") if not path.is_dir()]
        links.update(file.st_ino for file in files)
        sizes.append(sum(file.st_size for file in files if links[file.st_ino] == file.st_nlink))
    return sizes


def delete(outputs: Iterable[Output]) -> None:
    for output in outputs:
        # Moved first: half of an output, left in place, would be resumed or served.
        trash = output.corpus.folder / ".trash"
        shutil.rmtree(trash, ignore_errors=True)
        shutil.rmtree(output.folder.rename(trash))
