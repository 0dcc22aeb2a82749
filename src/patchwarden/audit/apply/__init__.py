"""Stage two: find the release, and apply its patches as the build would."""
