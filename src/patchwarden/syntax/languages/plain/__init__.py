"""Text of unknown syntax, which is compared exactly."""
