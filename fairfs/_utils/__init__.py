"""Input validation, splitters, size limits and file output, shared by all other layers."""
