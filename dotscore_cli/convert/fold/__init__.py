"""From a model's inputs, as weighted trees, to features and terms that its author can read."""
