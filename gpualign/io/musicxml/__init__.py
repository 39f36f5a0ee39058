"""MusicXML 4, partwise or timewise, plain or compressed."""
