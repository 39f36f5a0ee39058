"""Melodies as metric trees, after Rizo and Iñesta (2002).

One root holds the bars, a bar splits by its meter and then in halves, and a leaf is a stretch of
time in which one note or rest sounds. `meter` settles the bars, `grow` splits them, `prune`
propagates notes upwards, and `labels` says what the leaves are compared by. `build` does all four
for a batch, and `node` turns one tree into plain objects.
"""
