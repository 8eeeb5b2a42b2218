"""From a recorded arm movement to the muscle excitations that reproduce it.

The public names are listed in ``__init__.pyi``. Each is imported when first used, so that a
program pays only for what it calls.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
