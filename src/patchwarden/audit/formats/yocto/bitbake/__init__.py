"""Reading BitBake recipes as text. Nothing in a recipe is ever run."""
