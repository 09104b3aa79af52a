"""The fast layers equal their plain definitions."""

import pytest
import torch
from torch import nn

from hf_adapt import RelationConfig
from hf_adapt.modeling.encoders import ConvEncoder, LstmEncoder
from hf_adapt.modeling.fast_layers import FastDropout, FastLinear
from hf_adapt.modeling.fast_maxima import max_of_sums, max_of_tokens
from hf_adapt.modeling.pooling import PairPooler

LENGTHS = torch.tensor([9, 5])
MASK = (torch.arange(9) < LENGTHS[:, None]).long()


def config(kind):
    torch.manual_seed(0)
    return RelationConfig(encoder_type=kind, vocab_size=20, embedding_size=4, hidden_size=6, max_distance=3, dropout=0)


@pytest.mark.parametrize("training", [True, False])
def test_the_convolution_is_conv1d_on_each_text_alone(training):
    encoder = ConvEncoder(config("cnn")).train(training)
    ids = torch.randint(20, (2, 9))
    kernel = encoder.filters.weight.view(6, 3, 4).transpose(1, 2)
    expected = nn.functional.conv1d(encoder.embeddings(ids[1, :5]).T, kernel, encoder.filters.bias, padding=1).T
    states, words = encoder(ids, MASK)
    torch.testing.assert_close(states[1, :5], expected)
    torch.testing.assert_close(words, encoder.embeddings(ids) * MASK[..., None])


def test_the_lstm_is_a_bidirectional_lstm_on_each_text_alone():
    encoder, plain = LstmEncoder(config("bilstm")), nn.LSTM(4, 3, bidirectional=True)
    leftward = {f"{name}_reverse": values for name, values in encoder.leftward.state_dict().items()}
    plain.load_state_dict(encoder.rightward.state_dict() | leftward)
    ids = torch.randint(20, (2, 9))
    torch.testing.assert_close(encoder(ids, MASK)[0][1, :5], plain(encoder.embeddings(ids[1, :5]))[0])


@pytest.mark.parametrize("kind", ["cnn", "pcnn"])
def test_pair_pooling_equals_a_loop_over_pairs_in_value_and_gradient(kind):
    pooler = PairPooler(config(kind), 6, 4)
    states, words = torch.randn(2, 9, 6, requires_grad=True), torch.randn(2, 9, 4, requires_grad=True)
    rows, pairs = torch.tensor([0, 0, 1]), torch.tensor([[0, 2, 7, 8], [5, 9, 1, 2], [1, 4, 3, 4]])

    expected = []
    for row, (a, b, c, d) in zip(rows.tolist(), pairs.tolist(), strict=True):
        tokens = []
        for position in range(LENGTHS[row]):
            total = states[row, position]
            for side, (start, end) in enumerate([(a, b), (c, d)]):
                distance = position - start if position < start else max(0, position - end + 1)
                total = total + pooler.positions[side, 3 + max(-3, min(3, distance))] @ pooler.position_filters[side]
            tokens.append(total)
        first, second = sorted([b - 1, d - 1])
        pieces = [tokens] if kind == "cnn" else [tokens[: first + 1], tokens[first : second + 1], tokens[second:]]
        lexical = pooler.lexical(torch.cat([words[row, a:b].mean(0), words[row, c:d].mean(0)]))
        expected.append(torch.cat([*(torch.stack(piece).amax(0) for piece in pieces), lexical]).tanh())

    actual, expected = pooler(states, words, LENGTHS, rows, pairs), torch.stack(expected)
    torch.testing.assert_close(actual, expected)
    with torch.no_grad():
        torch.testing.assert_close(pooler(states, words, LENGTHS, rows, pairs), expected)
    inputs, direction = [states, words, *pooler.parameters()], torch.randn_like(actual)
    torch.testing.assert_close(*(torch.autograd.grad(output, inputs, direction) for output in (actual, expected)))


@pytest.mark.parametrize("longest", [1, 7, 300])
def test_the_maximum_of_runs_of_any_sizes_equals_a_loop_in_value_and_gradient(longest):
    torch.manual_seed(longest)
    table, terms = torch.randn(500, 64, requires_grad=True), torch.randint(500, (1000, 3))
    firsts = torch.randint(1000 - longest, (200,))
    lasts = firsts + torch.randint(longest, (200,))
    actual = max_of_sums(table, terms, firsts, lasts, longest)
    expected = torch.stack([table[terms[a : b + 1]].sum(1).amax(0) for a, b in zip(firsts, lasts, strict=True)])
    torch.testing.assert_close(actual, expected)
    direction = torch.randn_like(actual)
    torch.testing.assert_close(*(torch.autograd.grad(output, table, direction) for output in (actual, expected)))


def test_a_diverged_table_gives_nan_and_no_index_past_its_run():
    table = torch.full((4, 2), torch.nan, requires_grad=True)
    maxima = max_of_sums(table, torch.arange(4)[:, None], torch.tensor([0, 3]), torch.tensor([3, 3]), 4)
    maxima.sum().backward()
    assert maxima.isnan().all()
    assert table.grad.sum() == 4


def test_the_maximum_of_tokens_ignores_padding():
    states = torch.randn(2, 9, 6) + 50 * (1 - MASK[..., None])
    torch.testing.assert_close(max_of_tokens(states, MASK), torch.stack([states[0].amax(0), states[1, :5].amax(0)]))


@pytest.mark.parametrize("shape", [(0, 5), (37, 5), (3, 23, 5)])
def test_a_padded_linear_layer_gives_the_plain_ones_rows(shape):
    layer, values = FastLinear(5, 3), torch.randn(shape)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(layer(values), nn.Linear.forward(layer, values))


@pytest.mark.parametrize("share", [0.25, 0.3])
def test_dropout_drops_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    dropped = FastDropout(share)(torch.ones(400_001))
    assert (dropped == 0).float().mean() == pytest.approx(share, abs=0.002)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert FastDropout(share).eval()(torch.ones(99)).all()
