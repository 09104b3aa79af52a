"""The dialogue of `hf-adapt annotate`. It lies outside hf_adapt, whose import takes seconds to load torch."""
