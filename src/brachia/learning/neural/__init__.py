"""Neural networks, in JAX: one training loop, a forward model and a reaching controller."""
