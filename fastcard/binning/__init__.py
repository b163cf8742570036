"""Bin rules, counts, WOE and the methods that choose bins."""
