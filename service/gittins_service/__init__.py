"""The HTTP service: routes and settings around the `gittins` library."""
