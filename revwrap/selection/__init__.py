"""Maximum likelihood, selection criteria and model averaging."""
