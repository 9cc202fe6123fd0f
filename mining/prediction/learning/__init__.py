"""Fit methods to examples, choose among them, and measure the outcome on held-out rows."""
