"""Which tokens the encoder reads for a pair, when the text is too long or the pair is to be marked."""

Span = tuple[int, int]  # token positions, the end excluded
Window = tuple[Span, ...]  # stretches of the text, read one after the other


def _around(start: int, end: int, size: int, low: int, high: int) -> Span:
    """`size` tokens inside [low, high), centred on the span, or starting with it if it is longer."""
    first = max(low, min(start - max(0, size - (end - start)) // 2, high - size))
    return first, min(first + size, high)


def choose_window(length: int, head: Span, tail: Span, size: int) -> Window:
    """A window of at most `size` tokens that holds both entities or, failing that, the surroundings of each."""
    start, end = min(head[0], tail[0]), max(head[1], tail[1])
    if end - start <= size:
        centred = _around(start, end, size, 0, length)
        # Snapping to a grid lets nearby pairs share a window, and so an encoder pass.
        step = max(1, size // 4)
        first = min(round(centred[0] / step) * step, max(0, length - size))
        return ((first, min(first + size, length)),) if first <= start and end <= first + size else (centred,)
    left, right = sorted([head, tail])
    if right[0] == left[0]:
        return ((start, start + size),)
    cut = min(right[0], (left[1] + right[0] + 1) // 2)
    return _around(left[0], min(left[1], cut), size // 2, 0, cut), _around(*right, size - size // 2, cut, length)


def locate(span: Span, window: Window) -> Span:
    """The span's place among the window's tokens, cut to the stretch in which it starts."""
    before = 0
    for start, end in window:
        if start <= span[0] < end:
            return before + span[0] - start, before + min(span[1], end) - start
        before += end - start
    raise AssertionError(f"{span} starts outside {window}")


def mark(tokens: list[int], head: Span, tail: Span, markers: tuple[int, int]) -> tuple[list[int], Span, Span]:
    """Put a marker on both sides of each entity. The new spans include their markers."""
    # At one position, closing markers go before opening ones.
    edges = sorted((span[side], -side, entity) for entity, span in enumerate((head, tail)) for side in (0, 1))
    marked = list(tokens)
    places = [[0, 0], [0, 0]]
    for shift, (position, closing, entity) in enumerate(edges):
        marked.insert(position + shift, markers[entity])
        places[entity][-closing] = position + shift - closing
    return marked, (places[0][0], places[0][1]), (places[1][0], places[1][1])
