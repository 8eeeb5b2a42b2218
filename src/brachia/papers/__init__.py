"""The experiments of published papers, each a short recipe over the library."""
