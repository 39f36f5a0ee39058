"""Files in, melodies out, and back."""
