"""What is likely to be bought next, for a basket or by a customer."""
