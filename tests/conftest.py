from hypothesis import settings

# Seeded and quick. No deadline, because a kernel's first call compiles it.
settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
