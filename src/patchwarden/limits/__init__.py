"""Every size and time limit, one module an area. Input past a limit never passes."""
