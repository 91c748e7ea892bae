"""Link grids, for a terminal and for a browser."""
