"""Throughput on this machine, measured on synthetic tunes."""
