"""Read tables from files: format readers, header detection and cell parsing."""
