"""The scorecard: its format, scale and scoring."""
