"""From the token states of a text to one feature vector for each of its entity pairs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration import RelationConfig
from .fast_layers import FastLinear, fast_tanh
from .fast_maxima import max_of_sums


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
        self.lexical = FastLinear(2 * word_size, size) if config.lexical_features else None
        self.size = size * ((3 if self.piecewise else 1) + config.lexical_features)

    def forward(self, states: Tensor, words: Tensor, lengths: Tensor, rows: Tensor, pairs: Tensor) -> Tensor:
        """`rows[U]` picks each pair's text; `pairs[U, 4]` is head start, head end, tail start, tail end in tokens."""
        starts, lasts = pairs[:, 0::2], pairs[:, 1::2] - 1  # [U, 2]
        width, device = states.shape[1], rows.device
        distances = (self.positions @ self.position_filters).flatten(0, 1)
        table = torch.cat([distances, self.filters(states).flatten(0, 1)])

        at = torch.arange(width, device=device)
        offsets = at - at.clamp(starts[..., None], lasts[..., None])  # [U, 2, T], 0 inside the entity
        to_head, to_tail = (offsets.clamp(-self.max_distance, self.max_distance) + self.max_distance).unbind(1)
        tokens = (distances.shape[0] + rows * width)[:, None] + at
        terms = torch.stack([to_head, to_tail + self.positions.shape[1], tokens], dim=-1).flatten(0, 1)

        cuts = [lasts.amin(1), lasts.amax(1)] if self.piecewise else []
        bounds = torch.stack([torch.zeros_like(rows), *cuts, lengths[rows] - 1], dim=1)
        bounds = bounds + torch.arange(rows.shape[0], device=device)[:, None] * width
        features = max_of_sums(table, terms, bounds[:, :-1].flatten(), bounds[:, 1:].flatten(), width)
        features = features.view(rows.shape[0], -1)

        if self.lexical is not None:
            totals = functional.pad(words.float().cumsum(1), (0, 0, 1, 0)).flatten(0, 1)
            ends = totals.index_select(0, (rows[:, None] * (width + 1) + pairs).flatten())
            before, after = ends.view(-1, 2, 2, totals.shape[1]).unbind(2)
            means = (after - before) / (lasts + 1 - starts)[..., None]
            features = torch.cat([features, self.lexical(means.flatten(1)).float()], dim=-1)
        return fast_tanh(features)
