"""Pass-or-fail tests that a pair means the same and reads differently."""
