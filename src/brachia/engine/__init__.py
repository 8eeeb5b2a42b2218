"""Compiled physics over flat arrays, and the packing of a model into them."""
