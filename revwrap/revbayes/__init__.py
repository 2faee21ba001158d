"""The RevBayes engine: rendered scripts and the driver that runs them."""
