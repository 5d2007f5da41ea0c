"""The work of a job on local files: plan, segment and assembly. It knows no storage. Internal."""

import os

# torch's idle threads spin, which on a small machine takes the cores that the encoder needs.
if (os.cpu_count() or 1) <= 4:
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
