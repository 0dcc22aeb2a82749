"""The repositories that an audit needs: which they are, getting them, and linking to them."""
