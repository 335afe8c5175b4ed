"""The paraphraser against a prompted chat model whose 8 samples go through the same gates."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks import inputs
from benchmarks.harness import hardware, race, timed
from conrpg_assets.model_process import prepare_for_models
from conrpg_models import Paraphraser
from conrpg_models.batching import map_in_batches
from conrpg_models.gates.chain import GateChain, Ration
from conrpg_models.network.runtime import Runtime, choose_runtime
from conrpg_models.options import Gates
from conrpg_models.stored_model import StoredModel

_PEER, _SAMPLES, _OUTPUTS = "HuggingFaceTB/SmolLM2-360M-Instruct", 8, 3
# Short, so that the peer spends its time on the sentence.
_PROMPT = "Paraphrase this. Reply with the paraphrase only.\n\n{}"


class Peer:
    def __init__(self, gates: Gates, runtime: Runtime, batch_tokens: int) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(_PEER, padding_side="left")
        self._model = AutoModelForCausalLM.from_pretrained(_PEER, dtype=runtime.dtype)
        self._model.to(runtime.device)
        self._gates, self._batch_tokens = GateChain(gates, runtime), batch_tokens

    def __call__(self, sources: list[str]) -> int:
        """How many of the sources get a paraphrase."""
        lengths = [len(row) for row in self._tokenizer(sources).input_ids]
        samples = map_in_batches(self._sample, sources, lengths, self._batch_tokens)
        pairs = [(s, text) for s, texts in zip(sources, samples, strict=True) for text in texts]
        verdicts = self._gates(pairs, [s for s, _ in pairs], Ration(_SAMPLES, _OUTPUTS))
        return len({s for (s, _), v in zip(pairs, verdicts, strict=True) if v.reason is None})

    def _sample(self, sources: list[str]) -> list[set[str]]:
        chats = [
            [{"role": "system", "content": ""}, {"role": "user", "content": _PROMPT.format(source)}]
            for source in sources
        ]
        prompt = self._tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(self._model.device)
        longest = max(len(row) for row in self._tokenizer(sources).input_ids)
        written = self._model.generate(
            **prompt,
            do_sample=True,
            temperature=0.8,
            num_return_sequences=_SAMPLES,
            max_new_tokens=10 + longest * 5 // 4,
        )[:, prompt.input_ids.shape[1] :]
        texts = self._tokenizer.batch_decode(written, skip_special_tokens=True)
        lines = [text.strip().partition("\n")[0].strip('" ') for text in texts]
        return [set(lines[at : at + _SAMPLES]) - {""} for at in range(0, len(lines), _SAMPLES)]


def main() -> None:
    parser = inputs.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer-batch-tokens", type=int, default=160)
    arguments = parser.parse_args()
    folder, sets = inputs.model_and_inputs(arguments)
    sources = [source for one in sets.values() for source in one]
    prepare_for_models()
    torch.manual_seed(0)
    model, runtime, answered = StoredModel.load(folder), choose_runtime(), {}
    peer = Peer(model.gates, runtime, arguments.peer_batch_tokens)
    ours = Paraphraser(model, runtime)

    def run(name: str, **wishes: object) -> None:
        answered[name] = sum(bool(r.paraphrases) for r in ours.paraphrase(sources, **wishes))

    contenders = {
        "peer": lambda: answered.update(peer=peer(sources)),
        "default": lambda: run("default"),
        "fast": lambda: run("fast", checking="fast"),
    }
    measured = race({k: timed(v, len(sources)) for k, v in contenders.items()}, arguments.repeats)
    print(f"Sentences a second; {hardware(runtime)}, {len(sources)} inputs")
    for name, one in measured.items():
        ratio = one.rate / measured["peer"].rate
        print(f"{name}: {one}, {ratio:.1f} times; {answered[name]} answered")


if __name__ == "__main__":
    main()
