"""Reading and writing text and links. Nothing here imports numpy."""
