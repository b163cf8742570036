"""The arithmetic of each metric. Nothing here knows of cards or files."""
