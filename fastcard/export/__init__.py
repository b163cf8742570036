"""Deployable forms of a card."""
