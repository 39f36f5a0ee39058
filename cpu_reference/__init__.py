"""The papers' recurrences in plain NumPy: the oracle that the fast back ends must equal."""
