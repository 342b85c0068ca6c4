"""Reads the results of bench, compares them and draws them."""
