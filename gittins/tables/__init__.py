"""Tables: their HDF5 format, building them and reading them."""

__all__: list[str] = []
