"""A reader for each format of test log. Each puts what it finds into a `Recorder`."""
