"""What `fc.prepare` offers: labels, splits, and features from events and text."""
