"""Whether a logged value is right. `core.causes` finds out why it is not."""
