"""Turns a `Model` into the structs that kernels read. No kernel is defined here."""
