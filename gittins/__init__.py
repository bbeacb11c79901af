"""Gittins indices: which arm to play, with a stated error on every number.

The public names are listed in `__init__.pyi`. They load on first use, so that `import gittins` and the clients need
neither numba nor h5py. A package whose `__all__` is empty is private, and may change in any release.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
