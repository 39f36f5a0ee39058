"""Collections of melodies."""
