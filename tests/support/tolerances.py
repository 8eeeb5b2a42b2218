"""How closely Brachia must agree with OpenSim, each with its reason."""

# Both sides evaluate the same closed-form equations, so only rounding separates them.
EXACT = 1e-8
