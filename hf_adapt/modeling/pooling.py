"""From the token states of a text to one feature vector for each of its entity pairs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration import RelationConfig

CACHED_VALUES = 1_000_000


def max_of_sums(table: Tensor, index: Tensor) -> Tensor:
    """`table[index].sum(2).amax(1)` for `table[N, F]` and `index[U, T, S]`, without the [U, T, S, F] tensor."""
    if torch.compiler.is_exporting():  # ONNX has no fused form of the lookup and the sum
        return functional.embedding(index, table).sum(2).amax(1)
    units, length, terms = index.shape
    # On a CPU, a few pairs at a time keep their sums in the cache.
    parts = index.split(max(1, CACHED_VALUES // (length * table.shape[1])) if table.is_cpu else max(1, units))
    sums = (
        functional.embedding_bag(part.view(-1, terms), table.detach(), mode="sum").view(len(part), length, -1)
        for part in parts
    )
    # Pooling channels-last is ten times as fast as `max` on a CPU.
    pooled = [
        functional.max_pool2d(part[:, None].permute(0, 3, 1, 2), (1, length), return_indices=True) for part in sums
    ]
    if not table.requires_grad:
        return torch.cat([values.flatten(1) for values, _ in pooled]).float()
    # Only the winning position of each filter has a gradient, so only those are summed again under autograd.
    winners = torch.cat([indices.flatten(1) for _, indices in pooled])
    chosen = index.gather(1, winners.view(units, -1, 1).expand(-1, -1, terms)).transpose(1, 2)
    return table.gather(0, chosen.reshape(units * terms, -1)).view(units, terms, -1).sum(1)


def smooth_positions(max_distance: int, size: int) -> Tensor:
    """[2, distances, size] waves over the logarithm of the distance, so that like distances start alike."""
    distances = torch.arange(-max_distance, max_distance + 1.0)
    scaled = (distances.sign() * distances.abs().log1p())[:, None]
    return (scaled * torch.randn(2, 1, size) + 2 * torch.pi * torch.rand(2, 1, size)).cos() * 2**0.5


class PairPooler(nn.Module):
    """Max-pools the tokens as each pair sees them, and joins the lexical features: its entities' mean words.

    A filter over (word, distance to head, distance to tail) is the sum of a word term and two distance terms.
    So the word term is computed once a text, and a pair costs only lookups and a maximum.
    """

    def __init__(self, config: RelationConfig, state_size: int, word_size: int) -> None:
        super().__init__()
        size = config.hidden_size
        self.max_distance = config.max_distance
        self.piecewise = config.encoder_type in ("pcnn", "hub")
        self.filters = nn.Identity() if config.encoder_type in ("cnn", "pcnn") else nn.Linear(state_size, size)
        self.positions = nn.Parameter(smooth_positions(config.max_distance, config.position_size))
        self.position_filters = nn.Parameter(torch.randn(2, config.position_size, size) * 0.18)
        self.lexical = nn.Linear(2 * word_size, size) if config.lexical_features else None
        self.size = size * ((3 if self.piecewise else 1) + config.lexical_features)

    def forward(self, states: Tensor, words: Tensor, lengths: Tensor, rows: Tensor, pairs: Tensor) -> Tensor:
        """`rows[U]` picks each pair's text; `pairs[U, 4]` is head start, head end, tail start, tail end in tokens."""
        starts, lasts = pairs[:, 0::2], pairs[:, 1::2] - 1  # [U, 2]
        tokens = self.filters(states)
        width = tokens.shape[1]
        distances = (self.positions @ self.position_filters).flatten(0, 1)
        table = torch.cat([distances, tokens.flatten(0, 1)])
        table = table.float() if table.requires_grad else table  # many gradients add up in each row
        centres = self.max_distance + torch.arange(2, device=rows.device) * self.positions.shape[1]

        bounds = [torch.zeros_like(rows), lengths[rows] - 1]
        if self.piecewise:
            bounds[1:1] = [lasts.amin(1), lasts.amax(1)]
        features = []
        for piece in range(len(bounds) - 1):
            # Repeating a piece's ends leaves its maximum as it is, which spares a mask.
            at = torch.arange(width, device=rows.device).clamp(bounds[piece][:, None], bounds[piece + 1][:, None])
            at = at[..., None]  # [U, T, 1]
            offsets = at - at.clamp(starts[:, None], lasts[:, None])  # [U, T, 2], 0 inside the entity
            distance_terms = offsets.clamp(-self.max_distance, self.max_distance) + centres
            word_terms = distances.shape[0] + rows[:, None, None] * width + at
            features.append(max_of_sums(table, torch.cat([distance_terms, word_terms], dim=-1)))

        if self.lexical is not None:
            totals = functional.pad(words.float().cumsum(1), (0, 0, 1, 0)).flatten(0, 1)
            ends = functional.embedding(rows[:, None] * (width + 1) + pairs, totals)  # [U, 4, word_size]
            means = (ends[:, 1::2] - ends[:, 0::2]) / (lasts + 1 - starts)[..., None]
            features.append(self.lexical(means.flatten(1)).float())
        return torch.cat(features, dim=-1).tanh()
