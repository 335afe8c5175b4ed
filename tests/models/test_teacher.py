import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from conrpg_models.errors import ConRPGError
from conrpg_models.gates.grammar import Grammar
from conrpg_models.network.runtime import Runtime, _has_int8_kernels
from conrpg_models.sources.teacher import Teacher, conversation
from conrpg_models.words import words
from tests import tiny

SENTENCES = [" ".join(tiny.sentences(1 + seed % 2, seed)) for seed in range(12)]


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    return tiny.save_chat_model(tmp_path_factory.mktemp("chat"))


def test_the_shared_prompt_gives_what_generate_gives(chat_model, runtime, monkeypatch):
    monkeypatch.setattr("conrpg_models.sources.teacher._longest", lambda tokens: 20)
    monkeypatch.setattr("conrpg_models.copying._START_BONUS", 0.0)
    tokenizer = AutoTokenizer.from_pretrained(chat_model)
    model = AutoModelForCausalLM.from_pretrained(chat_model)
    ends, expected = tokenizer.all_special_ids, []
    for sentence in SENTENCES:
        text = tokenizer.apply_chat_template(
            conversation("\0"), tokenize=False, add_generation_prompt=True
        )
        before, after = text.split("\0")
        parts = tokenizer([before, sentence, after], add_special_tokens=False).input_ids
        prompt = torch.tensor([[token for part in parts for token in part]])
        written = model.generate(prompt, max_new_tokens=20, eos_token_id=ends, do_sample=False)
        *tokens, last = written[0, prompt.shape[1] :].tolist()
        expected.append([" ".join(tokenizer.decode(tokens).split())] if last in ends else [])
    found = Teacher(chat_model, runtime, copy_penalty=0)(SENTENCES)
    assert [[one.text for one in row] for row in found] == expected
    assert len({len(row[0]) for row in expected if row}) > 2


def test_a_model_that_cannot_chat_is_refused(tmp_path, runtime):
    with pytest.raises(ConRPGError, match="no chat template"):
        Teacher(tiny.save_chat_model(tmp_path, template=None), runtime, 0)


def test_grammar_is_the_gain_in_log_probability_per_root_of_new_words(chat_model, runtime):
    tokenizer = AutoTokenizer.from_pretrained(chat_model)
    model = AutoModelForCausalLM.from_pretrained(chat_model)

    def log_p(text):
        tokens = [tokenizer.eos_token_id, *tokenizer(text, add_special_tokens=False).input_ids]
        row = torch.tensor([tokens])
        return -model(row, labels=row).loss.item() * (len(tokens) - 1)

    pairs = list(zip(SENTENCES[:6], SENTENCES[5:], strict=False))
    expected = [(log_p(b) - log_p(a)) / len({*words(b)} - {*words(a)}) ** 0.5 for a, b in pairs]
    assert Grammar(chat_model, runtime)(pairs) == pytest.approx(expected, abs=1e-3)


@pytest.mark.skipif(not _has_int8_kernels(), reason="needs an x86 CPU with AVX2")
def test_int8_stays_close_to_float32(chat_model):
    exact, rounded = (
        Grammar(chat_model, Runtime(torch.device("cpu"), precision)).log_probabilities(SENTENCES)
        for precision in ("float32", "int8")
    )
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.05)
