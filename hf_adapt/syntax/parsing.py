"""spaCy pipelines: loaded once, fed in batches, their recent parses kept in memory."""

import functools
import itertools
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

DEFAULT_PARSER = "en_core_web_md"
INSTALL = "pip install 'hf-adapt[syntax]'"
BATCH_TEXTS = 256
CACHED_TOKENS = 1_000_000  # about 200 MB


class Parser:
    def __init__(self, nlp: "Language") -> None:
        self.nlp = nlp
        self.cache: OrderedDict[str, Doc] = OrderedDict()
        self.cached_tokens = 0

    def parse(self, texts: Iterable[str]) -> Iterator["Doc"]:
        """The texts' parses in order, reading a batch ahead. They are shared with later callers: leave them as is."""
        texts = iter(texts)
        while batch := list(itertools.islice(texts, BATCH_TEXTS)):
            docs = {text: self.cache[text] for text in batch if text in self.cache}
            new = [text for text in dict.fromkeys(batch) if text not in docs]
            docs.update(zip(new, self.nlp.pipe(new, batch_size=BATCH_TEXTS // 4), strict=True))
            for text, doc in docs.items():
                self._remember(text, doc)
            yield from (docs[text] for text in batch)

    def _remember(self, text: str, doc: "Doc") -> None:
        if text not in self.cache:
            doc.tensor = doc.tensor[:0].copy()  # the network's states: most of a parse's memory, and no longer needed
            self.cache[text] = doc
            self.cached_tokens += len(doc) + 1
        self.cache.move_to_end(text)
        while self.cached_tokens > CACHED_TOKENS:
            self.cached_tokens -= len(self.cache.popitem(last=False)[1]) + 1


@functools.cache
def load_parser(name: str = DEFAULT_PARSER) -> Parser:
    """The spaCy pipeline that is installed under this name, or that lies in this folder."""
    try:
        import spacy
    except ImportError:
        raise ValueError(f"The syntax encoder needs spaCy: {INSTALL} && python -m spacy download {name}") from None
    if name not in spacy.util.get_installed_models() and not (Path(name) / "config.cfg").is_file():
        raise ValueError(
            f"'{name}' is neither an installed spaCy pipeline nor a folder with one. Install it with: "
            f"python -m spacy download {name if name.isidentifier() else DEFAULT_PARSER}"
        )
    nlp = spacy.load(name)
    if not any("token.dep" in nlp.get_pipe_meta(part).assigns for part in nlp.pipe_names):
        raise ValueError(f"The spaCy pipeline '{name}' has no dependency parser. Use one like {DEFAULT_PARSER}.")
    return Parser(nlp)
