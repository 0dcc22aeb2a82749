"""The pure rules that turn a manifest and a capture into findings; ladder.py lists them."""
