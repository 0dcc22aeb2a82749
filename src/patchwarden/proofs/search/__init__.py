"""The rule that compares four trees, and the search for inputs that break it. Pure."""
