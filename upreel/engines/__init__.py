"""Models and the code that runs them: the only package that touches torch. Internal."""
