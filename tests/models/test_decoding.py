import pytest
import torch

from conrpg_models.decoding import Decoder
from conrpg_models.network.transformer import Source, Transformer
from conrpg_models.options import Decoding
from tests import tiny
from tests.models import plain


@pytest.fixture(scope="module")
def network(runtime):
    checkpoint = tiny.checkpoint()
    # Outputs then end at different steps, so sources leave the batch at different times.
    checkpoint.model.final_logits_bias[0, checkpoint.vocabulary.end] = 2.0
    return Transformer(checkpoint, runtime)


@pytest.fixture(scope="module")
def sources(network):
    texts = [" ".join(tiny.sentences(1 + seed % 3, seed)) for seed in range(7)]
    return [Source(network.vocabulary.frame(row)) for row in network.vocabulary.encode(texts)]


def assert_same(found, expected):
    assert [one.tokens for one in found] == [tokens for tokens, _ in expected]
    assert [one.log_probability for one in found] == pytest.approx(
        [p for _, p in expected], abs=1e-3
    )


def test_gamma_zero_equals_plain_beam_search(network, sources):
    checkpoint, end = network.checkpoint, network.vocabulary.end
    found = Decoder(network).search(sources, checkpoint.start, Decoding(4, 0, 3, 60))
    assert len({len(one.tokens) for outputs in found for one in outputs}) > 2
    for source, outputs in zip(sources, found, strict=True):
        expected = checkpoint.model.generate(
            torch.tensor([source.tokens], device=network.device),
            decoder_input_ids=torch.tensor([checkpoint.start], device=network.device),
            num_beams=4,
            num_return_sequences=4,
            min_new_tokens=3,
            max_new_tokens=61,
            early_stopping=True,
            suppress_tokens=sorted(network.vocabulary.special - {end}),
        )[:, len(checkpoint.start) :].tolist()
        assert [one.tokens for one in outputs] == [row[: row.index(end)] for row in expected]


@pytest.mark.parametrize(
    "options",
    [Decoding(3, 0, 1, 8), Decoding(4, 0.4, 2, 12), Decoding(5, 2, 3, 6), Decoding(1, 1, 1, 20)],
)
def test_the_batched_search_equals_one_beam_at_a_time(network, sources, options):
    found = Decoder(network).search(sources, network.checkpoint.start, options)
    assert any(found)
    for source, outputs in zip(sources, found, strict=True):
        assert_same(outputs, plain.beam_search(network.checkpoint, source, options))


def test_a_sentence_at_the_limit_is_dropped_unless_it_may_be_cut(network, sources):
    def lengths(cut):
        found = Decoder(network).search(
            sources, network.checkpoint.start, Decoding(4, 1, 2, 2, cut)
        )
        return [len(one.tokens) for outputs in found for one in outputs]

    assert len(lengths(False)) < 4 * len(sources)
    assert lengths(True) == [2] * 4 * len(sources)


def test_a_shortlist_also_allows_each_sources_own_tokens(network, sources):
    shortlist, options = set(range(4, 24)), Decoding(4, 0.5, 2, 12)
    extras = [{100 + row} for row in range(len(sources))]
    found = Decoder(network, shortlist).search(sources, network.checkpoint.start, options, extras)
    assert {token for outputs in found for one in outputs for token in one.tokens} - shortlist
    for source, extra, outputs in zip(sources, extras, found, strict=True):
        allowed = shortlist | extra | set(source.tokens[1:])
        assert_same(outputs, plain.beam_search(network.checkpoint, source, options, allowed))
