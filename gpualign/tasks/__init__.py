"""The jobs that users run. Each public function validates its arguments and returns plain data."""
