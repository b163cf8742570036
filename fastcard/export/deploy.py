"""`fc.deploy`: the points table, and the proof that another system scores as the card does."""

from fastcard.export.parity import parity_pack, write_pack
from fastcard.export.points import points_table, write_points
from fastcard.export.verdict import Verdict, verify

__all__ = ["Verdict", "parity_pack", "points_table", "verify", "write_pack", "write_points"]
