"""The built-in models, `lite` and `fine`: two sizes of one network, which works on planar Y'CbCr."""
