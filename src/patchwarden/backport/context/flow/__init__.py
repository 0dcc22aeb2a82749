"""Rules on the way to a change, and the way out that it takes."""
