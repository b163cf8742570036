"""The pass that counts new rows for a card."""
