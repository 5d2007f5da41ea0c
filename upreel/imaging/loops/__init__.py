"""Compiled loops that do on a CPU, in one pass, what takes torch many.

Each is the twin of a torch function, which defines the result and runs on every other device. Numba compiles
them on first use with the LLVM that it ships, so no user needs a compiler.
"""
