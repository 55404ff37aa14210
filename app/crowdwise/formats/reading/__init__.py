"""From the bytes of a file to rows of cells, a module for each format."""
