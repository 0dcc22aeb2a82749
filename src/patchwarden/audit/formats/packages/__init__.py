"""What the formats share that keep each package in a folder: RPM, Alpine, Buildroot, OpenWrt."""
