"""What `fc.decide` offers."""
