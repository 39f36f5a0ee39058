"""The musical data types: a `Score` as read, the `Line`s taken from it, and their units."""
