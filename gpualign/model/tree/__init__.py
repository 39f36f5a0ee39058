"""The metric tree of a melody, after Rizo and Iñesta (2002).

One root holds the bars, a bar splits by its meter and then in halves, and a leaf is a stretch of
time in which one note or rest sounds. `meter` infers the bars, `grow` splits them, and `prune`
propagates notes upwards.
"""
