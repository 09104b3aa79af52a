"""From options and data to an untrained model and its tokenizer."""
