"""Readers, from bytes or another library's object to a `Score`, and the MIDI writer."""
