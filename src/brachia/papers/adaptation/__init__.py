"""Ten experiments on how people reach and adapt, repeated by the human learner."""
