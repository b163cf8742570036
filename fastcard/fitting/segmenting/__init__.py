"""Segmented cards."""
