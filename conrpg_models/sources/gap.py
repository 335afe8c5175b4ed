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
        self._lm, self._options = lm, options
        frequent = lm.frequent_tokens[:shortlist] if shortlist else None
        self._decoder = Decoder(Transformer(lm.checkpoint, runtime), frequent)

    def __call__(self, contexts: Sequence[Context]) -> list[list[Candidate]]:
        vocabulary = self._lm.checkpoint.vocabulary
        sources = [self._lm.gap_source(sides) for sides in self._lm.sides(contexts)]
        extras = vocabulary.other_forms(vocabulary.decode([source.tokens for source in sources]))
        start = self._lm.start(Objective.LEFT_TO_RIGHT)
        return [
            [
                Candidate(text, output.log_probability)
                for output, text in zip(
                    outputs, vocabulary.decode([output.tokens for output in outputs]), strict=True
                )
            ]
            for outputs in self._decoder.search(sources, start, self._options, extras)
        ]
