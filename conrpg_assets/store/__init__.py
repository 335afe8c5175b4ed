"""Where outputs are kept, and how they are keyed, published and queried."""
