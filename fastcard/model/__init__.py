"""Logistic regression over byte codes, and feature selection."""
