"""Schedules a comparison as tiles, on threads or Dask workers. It knows no music."""
