"""Plumbing that knows no music: arrays, errors, files, threads, tables and pictures."""
