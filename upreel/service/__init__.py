"""Each use case once, for every client. It returns views, reports by callback, and never prints or exits.

Functions may be called from any thread. `upreel.pipeline` loads torch and PyAV, so the modules that queue and
report import it only when there is work to do.
"""
