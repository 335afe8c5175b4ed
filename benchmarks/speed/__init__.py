"""The product's default code paths against the fastest peers, side by side."""
