"""The steps between a marker recording and the joint angles that fit it."""
