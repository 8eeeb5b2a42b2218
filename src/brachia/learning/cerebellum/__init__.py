"""Cerebellar learning of movements: the CMAC, and the controllers and experiments built on it."""
