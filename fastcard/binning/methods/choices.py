"""The automatic binning methods, as one type that msgspec can read by its "method" tag."""

from fastcard.binning.methods.best_ks import BestKS
from fastcard.binning.methods.chi_merge import ChiMerge
from fastcard.binning.methods.equal_width import EqualWidth
from fastcard.binning.methods.monotone_quantile import MonotoneQuantile
from fastcard.binning.methods.optimal import Optimal
from fastcard.binning.methods.quantile import Quantile

__all__ = ["BestKS", "ChiMerge", "EqualWidth", "Method", "MonotoneQuantile", "Optimal", "Quantile"]

Method = Optimal | ChiMerge | BestKS | Quantile | EqualWidth | MonotoneQuantile
