"""The stages of a fit, and what builds on them."""
