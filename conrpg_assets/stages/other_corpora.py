"""The selected pairs of the corpora in `selection.corpora`."""

from collections.abc import Sequence

import polars as pl

from conrpg_assets.store.corpus import Corpus
from conrpg_models.errors import ConRPGError


def offered_pairs(names: Sequence[str]) -> pl.LazyFrame:
    """Their own pairs, and not those that they took from others."""
    frames = []
    for name in dict.fromkeys(names):
        if not (output := Corpus(name).current().get("selected_pairs")):
            raise ConRPGError(f"selection.corpora names {name}, which has no selected_pairs.")
        pairs = pl.scan_parquet(output.parts("selected_pairs"), glob=False)
        if "from_corpus" in pairs.collect_schema():
            pairs = pairs.filter(pl.col("from_corpus").is_null())
        frames.append(pairs.with_columns(from_corpus=pl.lit(name)))
    return pl.concat(frames, how="diagonal")


def offers_identity(names: Sequence[str]) -> list[tuple[str, int]]:
    """Not their keys: two corpora that name each other would change those forever."""
    # Each pair_key is a hash in hexadecimal.
    numbers = pl.col("pair_key").str.head(15).str.to_integer(base=16).bitwise_xor()
    return sorted(offered_pairs(names).group_by("from_corpus").agg(numbers).collect().rows())
