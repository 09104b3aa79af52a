"""The `hf-adapt` command: argument parsing and printing only. A command's module has `configure` and `run`."""
