"""All that a checkpoint needs to predict.

These files are copied beside the weights, so the folder stays flat and they import only torch, transformers (with
the numpy that it requires) and each other, in the form `from .sibling import name`.
"""
