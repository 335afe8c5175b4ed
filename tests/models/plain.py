"""Slow, obvious twins of the fast paths, on transformers' own forward pass."""

import torch


@torch.no_grad()
def log_probabilities(checkpoint, source, decoder_tokens):
    """[len(decoder_tokens), vocabulary] for one source."""
    model = checkpoint.model

    def tensor(row):
        return torch.tensor([list(row)], device=model.device)

    embedded = model.model.encoder.embed_tokens(tensor(source.tokens))
    if checkpoint.sentence_positions is not None:
        embedded = embedded + checkpoint.sentence_positions(tensor(source.sentence_positions))
    output = model(inputs_embeds=embedded, decoder_input_ids=tensor(decoder_tokens))
    return output.logits[0].log_softmax(-1)


def mean_log_probability(checkpoint, example):
    rows = log_probabilities(checkpoint, example.source, [*example.start, *example.target[:-1]])
    rows = rows[-len(example.target) :]
    return sum(row[token].item() for row, token in zip(rows, example.target, strict=True)) / len(
        rows
    )


def beam_search(checkpoint, source, options, allowed=None):
    """[(tokens, log p)], best first."""
    vocabulary = checkpoint.vocabulary
    beams, ended = [([], 0.0, 0.0)], []
    for step in range(options.max_tokens + 1):
        children = []
        for tokens, score, total in beams:
            row = log_probabilities(checkpoint, source, checkpoint.start + tokens)[-1]
            ids = sorted(allowed or range(len(row)))
            choices = dict(zip(ids, row[ids].log_softmax(-1).tolist(), strict=True))
            banned = vocabulary.special - (
                {vocabulary.end} if step >= options.min_tokens else set()
            )
            ranked = sorted(choices.keys() - banned, key=choices.get, reverse=True)
            for rank, token in enumerate(ranked):
                log_p = choices[token]
                children.append(
                    ([*tokens, token], score + log_p - options.gamma * rank, total + log_p)
                )
        children.sort(key=lambda child: -child[1])
        ended += [
            (t[:-1], total) for t, _, total in children[: options.beams] if t[-1] == vocabulary.end
        ]
        beams = [child for child in children if child[0][-1] != vocabulary.end][: options.beams]
        if len(ended) >= options.beams:
            break
    return sorted(ended, key=lambda one: -one[1] / (len(one[0]) + 1))[: options.beams]
