"""A BART checkpoint, its tokenizer and its forward pass on each kind of device."""
