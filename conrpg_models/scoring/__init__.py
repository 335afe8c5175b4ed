"""Section 3.3: the features of a pair and the weights that combine them."""
