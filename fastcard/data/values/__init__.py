"""From raw values to numbers, dates and categories."""
