"""Which lines of a patch ran, and which ways its conditions went. It can only withhold a proof."""
