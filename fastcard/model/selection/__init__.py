"""Which features reach the card, and why the others do not."""
