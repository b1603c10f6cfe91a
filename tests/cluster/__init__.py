"""Real nodes over real NATS brokers. Tests marked `long` run with `make test-cluster`."""
