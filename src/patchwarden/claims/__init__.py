"""What a patch says of itself, held against upstream's history, for both check and audit."""
