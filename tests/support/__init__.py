"""What the tests share: real data, the OpenSim oracle, tolerances and generated models."""
