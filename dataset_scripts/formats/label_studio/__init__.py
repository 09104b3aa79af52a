"""Label Studio's JSON export. Only annotations are labels: predictions and drafts never are.

A task from `write_label_studio` also carries its record, from which comes what Label Studio has no place for.
"""

from .export import read, recognises

__all__ = ["read", "recognises"]
