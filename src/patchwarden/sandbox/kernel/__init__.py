"""The kernel's means of confinement: cgroups, resource limits and system call filters."""
