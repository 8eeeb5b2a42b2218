"""Movement plans, learned models and learned controllers."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach(__name__, submodules=["plans"])  # for brachia.plans
