"""What the lexers that read a whole file in one pass have in common."""
