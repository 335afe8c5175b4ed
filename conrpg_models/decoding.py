"""Section 3.2: batched beam search with the sibling-rank penalty of Li et al. (2016).

A source's beams sit on the query axis, so its keys and values are stored once. The cache is
never reordered: every step appends a slot per beam, and a mask shows each beam its ancestors.

Shapes: B sources, K beams, T steps, C output columns.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from conrpg_models.batching import map_in_batches
from conrpg_models.copying import CopyBias, add_bias, bias_table
from conrpg_models.network.linear import fixed_projection
from conrpg_models.network.transformer import Layout, Memory, Source, Transformer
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
        vocabulary, size = network.vocabulary, len(network.output_weight)
        self._unwritable = vocabulary.special - {vocabulary.end} | {*range(vocabulary.size, size)}
        self._shortlist = None if shortlist is None else {*shortlist, vocabulary.end}
        columns = list(range(size)) if self._shortlist is None else sorted(self._shortlist)
        self._columns = torch.tensor(columns, device=network.device)
        self._end_column = columns.index(vocabulary.end)
        unwritable = [at for at, token in enumerate(columns) if token in self._unwritable]
        self._unwritable_columns = torch.tensor(unwritable, device=network.device).long()
        self._logits = network.logits
        if self._shortlist is not None:
            weight, bias = network.output_weight[self._columns], network.output_bias[self._columns]
            self._logits = fixed_projection(weight, bias, network.runtime)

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

        def search_batch(rows: list[int]) -> list[list[Hypothesis]]:
            own = [{*sources[row].tokens, *(extras[row] if extras else ())} for row in rows]
            chosen = [biases[row] for row in rows] if biases else []
            for tokens, bias in zip(own, chosen, strict=False):
                tokens.update(bias.tokens)
            return self._search([sources[row] for row in rows], own, chosen, start, options)

        # A batch is bounded by its cached keys and values; each step multiplies only a few of them.
        room = [len(source.tokens) + options.beams * options.max_tokens for source in sources]
        budget = self.network.runtime.batch_tokens * (8 if self.network.device.type == "cpu" else 2)
        return map_in_batches(search_batch, range(len(sources)), room, budget)

    @torch.inference_mode()
    def _search(
        self,
        sources: list[Source],
        own: list[set[int]],
        biases: list[CopyBias],
        start: Sequence[int],
        options: Decoding,
    ) -> list[list[Hypothesis]]:
        network, device = self.network, self.network.device
        memory = network.encode(sources)
        beams = _Beams(len(sources), len(start), options, device)
        cache = network.empty_cache(memory, len(start) + options.beams * options.max_tokens)
        extra = self._extra_columns(own)
        bias = bias_table(biases, device) if biases else []
        if bias and extra:
            bias[0] = (bias[0].mT == self._column_tokens(extra)[:, None]).byte().argmax(-1)[:, None]
        tokens = torch.tensor(start, device=device).repeat(len(sources))
        positions = torch.arange(len(start), device=device).repeat(len(sources))
        mask = torch.ones(1, 1, len(start), len(start), dtype=torch.bool, device=device).tril()

        for step in range(options.max_tokens + 1):
            rows = len(beams.rows)
            layout = Layout([len(tokens) // rows] * rows, device)
            hidden = layout.pad(network.decode(tokens, positions, layout, mask, memory, cache))
            last = slice(None) if step else slice(-1, None)
            logits = self._all_logits(hidden[:, last], extra)
            if bias:
                logits = add_bias(logits, tokens.view(rows, -1)[:, last], bias)
            log_p = logits.log_softmax(-1).index_fill_(-1, self._unwritable_columns, _NEVER)
            if step < options.min_tokens:
                log_p[:, :, self._end_column] = _NEVER
            elif step == options.max_tokens and options.cut_at_limit:
                others = torch.arange(log_p.shape[-1], device=device) != self._end_column
                log_p.masked_fill_(others, _NEVER)
            best, columns = log_p.topk(min(options.beams + 1, log_p.shape[-1]))
            beams.advance(best, self._tokens_of(columns, extra), step, network.vocabulary.end)
            # Asking which rows are done makes a GPU wait, so it is asked less often there.
            ask = step >= options.min_tokens and (device.type == "cpu" or step % 4 == 0)
            if ask and (order := beams.retire()) is not None:
                if not len(order):
                    break
                cache = [_keep(layer, order, mask.shape[-1]) for layer in cache]
                kept = [_keep(layer, order) for layer in memory.keys_values]
                memory = Memory(kept, memory.mask[order])
                extra, bias = ([_keep(one, order) for one in group] for group in (extra, bias))
            tokens, mask = beams.tokens[:, :, step].flatten(), beams.ancestry[:, None]
            positions = torch.full_like(tokens, len(start) + step)
        return beams.results(network.vocabulary.end)

    def _extra_columns(self, own: list[set[int]]) -> list[Tensor]:
        """Tokens [B, E], weights [B, E, D] and biases [B, 1, E] that the shortlist lacks."""
        if self._shortlist is None:
            return []
        network = self.network
        missing = [sorted(tokens - self._shortlist - self._unwritable) for tokens in own]
        width = max(1, *map(len, missing))
        padded = [row + [-1] * (width - len(row)) for row in missing]
        tokens = torch.tensor(padded, device=network.device)
        bias = network.output_bias[tokens].masked_fill(tokens < 0, _NEVER)
        return [tokens.clamp_min(0), network.output_weight[tokens], bias[:, None]]

    def _all_logits(self, hidden: Tensor, extra: list[Tensor]) -> Tensor:
        logits = self._logits(hidden).float()
        if extra:
            _, weight, bias = extra
            logits = torch.cat([logits, torch.baddbmm(bias, hidden, weight.transpose(1, 2))], -1)
        return logits

    def _column_tokens(self, extra: list[Tensor]) -> Tensor:
        return torch.cat([self._columns.expand(len(extra[0]), -1), extra[0]], 1)

    def _tokens_of(self, columns: Tensor, extra: list[Tensor]) -> Tensor:
        if not extra:
            return columns
        return self._column_tokens(extra).gather(1, columns.flatten(1)).view_as(columns)


def _keep(tensor: Tensor, order: Tensor, slots: int | None = None) -> Tensor:
    """`tensor[order]` in place, copying only the rows that move and the slots in use."""
    moved = (order != torch.arange(len(order), device=order.device)).nonzero()[:, 0]
    used = tensor if slots is None else tensor[:, :, :, :slots]
    used[moved] = used[order[moved]]
    return tensor[: len(order)]


def _pick(tensor: Tensor, index: Tensor) -> Tensor:
    """From [B, K, ...], the beams named by `index` [B, J]."""
    return tensor[torch.arange(len(index), device=index.device)[:, None], index]


class _Beams:
    """The search's bookkeeping. A source is done once K outputs have ended."""

    def __init__(self, sources: int, start: int, options: Decoding, device: torch.device) -> None:
        self.width, self.gamma = options.beams, options.gamma
        steps = options.max_tokens + 1
        self.rows = torch.arange(sources, device=device)  # the sources still being decoded
        self.score = torch.zeros(sources, 1, device=device)
        self.log_p = torch.zeros(sources, 1, device=device)
        self.tokens = torch.zeros(sources, 1, steps, dtype=torch.long, device=device)
        self.ancestry = torch.ones(sources, 1, start, dtype=torch.bool, device=device)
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
            history = _pick(self.tokens, chosen // children)
            history[:, :, step] = tokens.gather(1, chosen)
            return history

        # An output may end only from among the K best children.
        top = score.topk(self.width).indices
        earlier = self.ended_mean[self.rows]
        ends = (tokens.gather(1, top) == end) & earlier[:, -1:].isinf()
        means = (total.gather(1, top) / (step + 1)).masked_fill(~ends, _NEVER)
        self.ended_mean[self.rows], best = torch.cat([earlier, means], 1).topk(self.width)
        pool = torch.cat([self.ended_tokens[self.rows], histories(top)], 1)
        self.ended_tokens[self.rows] = _pick(pool, best)

        self.score, going = score.masked_fill(tokens == end, _NEVER).topk(self.width)
        self.log_p = total.gather(1, going).masked_fill(self.score.isinf(), _NEVER)
        self.tokens = histories(going)
        own_slot = torch.eye(self.width, dtype=torch.bool, device=log_p.device)
        inherited = _pick(self.ancestry, going // children)
        self.ancestry = torch.cat([inherited, own_slot.expand(len(going), -1, -1)], 2)

    def retire(self) -> Tensor | None:
        """Drops the sources that are done, filling their places from the end of the batch."""
        live = self.ended_mean[self.rows, -1].isinf()
        if (count := int(live.sum())) == len(live):
            return None
        order = torch.arange(count, device=live.device)
        order[~live[:count]] = count + live[count:].nonzero()[:, 0]
        self.rows, self.score, self.log_p = self.rows[order], self.score[order], self.log_p[order]
        self.tokens, self.ancestry = self.tokens[order], self.ancestry[order]
        return order

    def results(self, end: int) -> list[list[Hypothesis]]:
        return [
            [
                Hypothesis(row[: row.index(end)], mean * (row.index(end) + 1))
                for row, mean in zip(rows, means, strict=True)
                if mean > _NEVER
            ]
            for rows, means in zip(
                self.ended_tokens.tolist(), self.ended_mean.tolist(), strict=True
            )
        ]
