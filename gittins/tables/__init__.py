"""Tables: their HDF5 format, building them and reading them."""
