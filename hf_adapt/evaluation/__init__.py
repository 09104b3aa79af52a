"""Metrics and reports. Import the module you need: only `hf_metrics` pays for importing `evaluate`."""
