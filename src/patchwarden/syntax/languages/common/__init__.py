"""Parts of a language's record that several languages share."""
