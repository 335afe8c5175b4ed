"""Section 3.2: the sentences that the context LM proposes for a gap."""

from collections.abc import Sequence

from conrpg_models.context_lm import Context, ContextLM, Objective
from conrpg_models.decoding import Decoder
from conrpg_models.network.runtime import Runtime
from conrpg_models.network.transformer import Transformer
from conrpg_models.options import Decoding
from conrpg_models.sources import Candidate


class CandidateGenerator:
    def __init__(self, lm: ContextLM, runtime: Runtime, options: Decoding, shortlist: int) -> None:
        """A `shortlist` of 0 decodes over the whole vocabulary."""
        self._lm, self._options, self._is_short = lm, options, bool(shortlist)
        frequent = lm.frequent_tokens[:shortlist] if shortlist else None
        self._decoder = Decoder(Transformer(lm.checkpoint, runtime), frequent)

    def __call__(self, contexts: Sequence[Context]) -> list[list[Candidate]]:
        vocabulary = self._lm.checkpoint.vocabulary
        sources = [self._lm.gap_source(sides) for sides in self._lm.sides(contexts)]
        extras = None
        if self._is_short:
            extras = vocabulary.other_forms(vocabulary.decode([one.tokens for one in sources]))
        start = self._lm.start(Objective.LEFT_TO_RIGHT)
        found = self._decoder.search(sources, start, self._options, extras)
        texts = iter(vocabulary.decode([one.tokens for outputs in found for one in outputs]))
        return [[Candidate(next(texts), one.log_probability) for one in own] for own in found]
