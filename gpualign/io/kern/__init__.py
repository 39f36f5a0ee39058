"""Humdrum **kern, in which each spine (column) is a voice and each line is a point in time."""
