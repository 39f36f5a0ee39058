"""Staff notation: melodies as written symbols, laid out together, as MEI, MusicXML and SVG."""
