"""Files, corpora and in-memory data as validated records. Heavy libraries are imported only when needed."""

from .arrow import load_corpus, read
from .base import DataError, Record
from .options import ReadOptions
from .sources import iter_records
from .writing import write_records

__all__ = ["DataError", "ReadOptions", "Record", "iter_records", "load_corpus", "read", "write_records"]
