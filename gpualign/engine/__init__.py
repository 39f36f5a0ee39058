"""Runs a measure over many pairs, and traces single ones."""
