"""Binning methods. Each proposes fine edges from a sample, then chooses among them from counts."""
