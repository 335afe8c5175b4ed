import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from conrpg_models.baselines.corruption import corrupted, keywords, without_stop_words
from conrpg_models.baselines.translation import Translator
from conrpg_models.benchmark_decoding import BeamSearch, beams_of, best_choice
from conrpg_models.metrics import Case
from conrpg_models.options import BeamChoice, Gates
from conrpg_models.sources import Candidate
from conrpg_models.stored_model import StoredModel
from tests import tiny

SOURCE = "how do i learn to swim well"
BEAMS = beams_of(
    SOURCE,
    [
        Candidate("How do I learn to swim well?", -1),
        Candidate("What is a good way to swim?", -2),
        Candidate("How can I learn to swim well?", -4),
    ],
)


def test_benchmark_decoding_never_picks_a_copy():
    assert BEAMS.output(BeamChoice(0, 0)) == "What is a good way to swim?"
    assert BEAMS.output(BeamChoice(30, 0)) == "How can I learn to swim well?"
    assert BEAMS.output(BeamChoice(0, 30)) == "How can I learn to swim well?"
    assert beams_of(SOURCE, [Candidate(SOURCE.upper(), -1)]).output(BeamChoice()) is None


@pytest.mark.parametrize("reference", BEAMS.texts)
def test_validation_rows_decide_the_choice(reference):
    choice, ibleu = best_choice([Case(SOURCE, (reference,))], [BEAMS])
    assert BEAMS.output(choice) == reference
    assert 80 < ibleu <= 90


def test_beams_follow_their_inputs_and_a_long_one_gets_none(runtime):
    search = BeamSearch(StoredModel(tiny.checkpoint(), Gates(enabled=False), True), runtime, 3)
    first, second = tiny.sentences(2)
    one, long, two, again = search([first, "word " * 500, second, first])
    assert one.texts == again.texts == search([first])[0].texts != two.texts
    assert long.output(BeamChoice()) is None


def test_corruption_drops_stop_words_and_disturbs_a_share_of_the_rest():
    assert without_stop_words("Why is the sky not green?") == "Why sky not green?"
    sentences = tiny.sentences(300)
    results = [text.split() for text in corrupted(sentences, tiny.checkpoint(), seed=0)]
    clean = list(map(keywords, sentences))
    assert list(map(len, results)) == list(map(len, clean))
    rows = list(zip(results, clean, strict=True))
    assert 0.03 < sum(len({*a} - {*b}) for a, b in rows) / sum(map(len, clean)) < 0.2
    assert any(a != b and sorted(a) == sorted(b) for a, b in rows)


def test_a_batch_of_translations_equals_each_alone(tmp_path, runtime):
    tiny.checkpoint().save(tmp_path)
    sentences = tiny.sentences(4)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    model = AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    for sentence, found in zip(
        sentences, Translator(str(tmp_path), "Say:", runtime)(sentences), strict=True
    ):
        with torch.no_grad():
            inputs = tokenizer(f"Say: {sentence}", return_tensors="pt")
            alone = model.generate(**inputs, max_new_tokens=8, num_beams=1)[0]
        start = tokenizer.decode(alone, skip_special_tokens=True).strip()
        assert start
        assert found.startswith(start)
