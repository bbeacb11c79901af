"""The shipped tables. The wheel carries this folder as `gittins_tables`."""
