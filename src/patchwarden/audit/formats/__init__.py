"""Stage one: read a layer, a package or a series into a plan."""
