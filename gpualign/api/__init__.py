"""The functions that `import gpualign` offers."""
