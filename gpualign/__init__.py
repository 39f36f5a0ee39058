"""Exact melody comparison."""
