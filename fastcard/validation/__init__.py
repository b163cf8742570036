"""Evidence about a card or any scores."""
