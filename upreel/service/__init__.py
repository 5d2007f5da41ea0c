"""Each use case once, for the command line and the Python API alike. It never prints or exits. Internal."""
