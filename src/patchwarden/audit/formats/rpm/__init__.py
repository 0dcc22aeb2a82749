"""RPM spec files, read as text."""
