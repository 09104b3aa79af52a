"""Running fits: `AdaptationTrainer` runs one, and the runner a method's sequence of them."""
