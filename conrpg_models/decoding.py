"""Section 3.2: batched beam search with the sibling-rank penalty of Li et al. (2016).

Shapes: B sources, K beams, T steps, C output columns.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from conrpg_models.batching import map_in_batches
from conrpg_models.copying import CopyBias, add_bias, bias_table
from conrpg_models.network.cache import Cache, pick
from conrpg_models.network.fusion import log_normalizer
from conrpg_models.network.linear import Projection
from conrpg_models.network.output import BLOCK
from conrpg_models.network.transformer import Source, Transformer
from conrpg_models.options import Decoding

_NEVER = float("-inf")


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # without the end token
    log_probability: float  # with the end token, and without the penalty


class Decoder:
    """With a `shortlist`, an output holds only those tokens, its source's and its extras."""

    def __init__(self, network: Transformer, shortlist: Collection[int] | None = None) -> None:
        self.network = network
        vocabulary, size = network.vocabulary, len(network.output.weight)
        self._unwritable = vocabulary.special - {vocabulary.end} | {*range(vocabulary.size, size)}
        self._shortlist = None if shortlist is None else {*shortlist, vocabulary.end}
        columns = list(range(size)) if self._shortlist is None else sorted(self._shortlist)
        self._columns = torch.tensor(columns, device=network.device)
        self._end_column = columns.index(vocabulary.end)
        unwritable = [at for at, token in enumerate(columns) if token in self._unwritable]
        self._unwritable_columns = torch.tensor(unwritable, device=network.device).long()
        self._logits: Projection = network.output
        if self._shortlist is not None:
            self._logits = network.output.over(self._columns)
            self._columns = pad(self._columns, (0, -len(columns) % BLOCK))

    def search(
        self,
        sources: Sequence[Source],
        start: Sequence[int],
        options: Decoding,
        extras: Sequence[Collection[int]] | None = None,
        biases: Sequence[CopyBias] | None = None,
    ) -> list[list[Hypothesis]]:
        """For each source, up to `beams` finished outputs, best first by mean log-probability.

        With `biases`, the probabilities are those after the bias.
        """

        def own_tokens(row: int) -> set[int]:
            steered = biases[row].tokens if biases else ()
            return {*sources[row].tokens, *(extras[row] if extras else ()), *steered}

        def search_batch(rows: list[int]) -> list[list[Hypothesis]]:
            chosen = [biases[row] for row in rows] if biases else []
            extra = self._extra_columns(map(own_tokens, rows))
            return self._search([sources[row] for row in rows], extra, chosen, start, options)

        # A batch is bounded by its cached keys and values; each step multiplies only a few of them.
        room = [len(source.tokens) + options.beams * options.max_tokens for source in sources]
        budget = self.network.runtime.batch_tokens * (8 if self.network.device.type == "cpu" else 2)
        return map_in_batches(search_batch, range(len(sources)), room, budget)

    @torch.inference_mode()
    def _search(
        self,
        sources: list[Source],
        extra: list[Tensor],
        biases: list[CopyBias],
        start: Sequence[int],
        options: Decoding,
    ) -> list[list[Hypothesis]]:
        network, device = self.network, self.network.device
        cache, beams = Cache(network, sources, len(start)), _Beams(len(sources), options, device)
        bias = bias_table(biases, device) if biases else []
        if bias and extra:
            bias[0] = (bias[0].mT == self._column_tokens(extra)[:, None]).byte().argmax(-1)[:, None]
        tokens = torch.tensor(start, device=device).repeat(len(sources), 1)
        positions = torch.arange(len(start), device=device).repeat(len(sources), 1)

        for step in range(options.max_tokens + 1):
            last = slice(None) if step else slice(-1, None)
            logits = self._all_logits(cache.step(tokens, positions)[:, last], extra)
            if bias:
                logits = add_bias(logits.float(), tokens[:, last], bias)
            normalizer = log_normalizer(logits.flatten(0, 1)).view(len(logits), -1, 1)
            self._forbid(logits, step, options)
            best, columns = _largest(logits, options.beams + 1)
            log_p, children = best - normalizer, self._tokens_of(columns, extra)
            beams.advance(log_p, children, step, network.vocabulary.end)
            if step == options.max_tokens:
                break
            # Asking which rows are done makes a GPU wait, so it is asked less often there.
            ask = step >= options.min_tokens and (device.type == "cpu" or step % 4 == 0)
            if ask and (order := beams.retire()) is not None:
                if not len(order):
                    break
                cache.keep(order)
                extra, bias = ([one[order] for one in group] for group in (extra, bias))
            cache.branch(beams.parents)
            tokens = beams.tokens[:, :, step]
            positions = torch.full_like(tokens, len(start) + step)
        return beams.results(network.vocabulary.end)

    def _forbid(self, logits: Tensor, step: int, options: Decoding) -> None:
        logits.index_fill_(-1, self._unwritable_columns, _NEVER)
        if step < options.min_tokens:
            logits[:, :, self._end_column].fill_(_NEVER)
        elif step == options.max_tokens and options.cut_at_limit:
            logits[:, :, : self._end_column].fill_(_NEVER)
            logits[:, :, self._end_column + 1 :].fill_(_NEVER)

    def _extra_columns(self, own: Iterable[set[int]]) -> list[Tensor]:
        """Tokens [B, E], weights [B, E, D] and biases [B, 1, E] that the shortlist lacks."""
        if self._shortlist is None:
            return []
        output, dtype = self.network.output, self.network.runtime.dtype
        missing = [sorted(tokens - self._shortlist - self._unwritable) for tokens in own]
        width = (max(map(len, missing)) // BLOCK + 1) * BLOCK
        padded = [row + [-1] * (width - len(row)) for row in missing]
        tokens = torch.tensor(padded, device=self.network.device)
        bias = output.bias[tokens].masked_fill(tokens < 0, _NEVER)
        return [tokens.clamp_min(0), output.weight[tokens].to(dtype), bias[:, None]]

    def _all_logits(self, hidden: Tensor, extra: list[Tensor]) -> Tensor:
        logits = self._logits(hidden)
        if extra:
            _, weight, bias = extra
            own = hidden.to(weight.dtype) @ weight.mT + bias
            logits = torch.cat([logits, own.to(logits.dtype)], -1)
        return logits

    def _column_tokens(self, extra: list[Tensor]) -> Tensor:
        return torch.cat([self._columns.expand(len(extra[0]), -1), extra[0]], 1)

    def _tokens_of(self, columns: Tensor, extra: list[Tensor]) -> Tensor:
        if not extra:
            return columns
        return self._column_tokens(extra).gather(1, columns.flatten(1)).view_as(columns)


def _largest(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk`, searching only the blocks with the largest maxima, which must hold the answer."""
    blocks = logits.unflatten(-1, (-1, BLOCK))
    chosen = blocks.amax(-1).topk(min(count, blocks.shape[-2]), sorted=False).indices
    columns = (BLOCK * chosen[..., None] + torch.arange(BLOCK, device=logits.device)).flatten(-2)
    best, places = logits.gather(-1, columns).topk(min(count, columns.shape[-1]))
    return best, columns.gather(-1, places)


class _Beams:
    """The search's bookkeeping. A source is done once K outputs have ended."""

    def __init__(self, sources: int, options: Decoding, device: torch.device) -> None:
        self.width, self.gamma = options.beams, options.gamma
        steps = options.max_tokens + 1
        self.rows = torch.arange(sources, device=device)  # the sources still being decoded
        self.score = torch.zeros(sources, 1, device=device)
        self.log_p = torch.zeros(sources, 1, device=device)
        self.tokens = torch.zeros(sources, 1, steps, dtype=torch.long, device=device)
        self.ended_mean = torch.full((sources, self.width), _NEVER, device=device)
        self.ended_tokens = self.tokens.repeat(1, self.width, 1)

    def advance(self, log_p: Tensor, tokens: Tensor, step: int, end: int) -> None:
        """Takes each beam's best children [B, K, J], likeliest first."""
        children = log_p.shape[-1]
        penalty = self.gamma * torch.arange(children, device=log_p.device)
        score = (self.score[:, :, None] + log_p - penalty).flatten(1)
        total = (self.log_p[:, :, None] + log_p).flatten(1)
        tokens = tokens.flatten(1)

        def histories(chosen: Tensor) -> Tensor:
            history = pick(self.tokens, chosen // children)
            history[:, :, step] = tokens.gather(1, chosen)
            return history

        # An output may end only from among the K best children.
        top = score.topk(self.width).indices
        earlier = self.ended_mean[self.rows]
        ends = (tokens.gather(1, top) == end) & earlier[:, -1:].isinf()
        means = (total.gather(1, top) / (step + 1)).masked_fill(~ends, _NEVER)
        self.ended_mean[self.rows], best = torch.cat([earlier, means], 1).topk(self.width)
        pool = torch.cat([self.ended_tokens[self.rows], histories(top)], 1)
        self.ended_tokens[self.rows] = pick(pool, best)

        self.score, going = score.masked_fill(tokens == end, _NEVER).topk(self.width)
        self.log_p = total.gather(1, going).masked_fill(self.score.isinf(), _NEVER)
        # Counted from the end, since the first beams all continue the last of the start tokens.
        self.parents = going // children - log_p.shape[1]
        self.tokens = histories(going)

    def retire(self) -> Tensor | None:
        """Drops the sources that are done, filling their places from the end of the batch."""
        live = self.ended_mean[self.rows, -1].isinf()
        if (count := int(live.sum())) == len(live):
            return None
        order = torch.arange(count, device=live.device)
        order[~live[:count]] = count + live[count:].nonzero()[:, 0]
        self.rows, self.score, self.log_p = self.rows[order], self.score[order], self.log_p[order]
        self.tokens, self.parents = self.tokens[order], self.parents[order]
        return order

    def results(self, end: int) -> list[list[Hypothesis]]:
        lengths = (self.ended_tokens == end).byte().argmax(-1)
        columns = self.ended_tokens, lengths, self.ended_mean * (lengths + 1)
        return [
            [
                Hypothesis(tokens[:length], log_p)
                for tokens, length, log_p in zip(*own, strict=True)
                if log_p > _NEVER
            ]
            for own in zip(*(column.tolist() for column in columns), strict=True)
        ]
