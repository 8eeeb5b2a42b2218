"""Tables and marker recordings, and what is done to them as signals."""
