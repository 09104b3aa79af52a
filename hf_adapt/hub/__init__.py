"""Sharing a checkpoint: its card, pushing it, and exporting it."""
