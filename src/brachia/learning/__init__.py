"""Movement plans, learned models and learned controllers."""
