"""`upreel`, with its commits in the journal and, unless the test wants real work, with the stand-in's.

A spawned process runs this module's top level again, so it is patched in the same way.
"""

import os

from tests.fleet import stand_in
from upreel.workers import worker

if os.environ.get("FLEET_TEST_WORK") == "real":
    stand_in.watch_commits()
else:
    stand_in.install()
    worker.find_gpu_encoders = os.environ.get("FLEET_TEST_ENCODERS", "").split

if copies := os.environ.get("FLEET_TEST_COPIES"):
    stand_in.repeat_messages(int(copies))

if __name__ == "__main__":
    from upreel.cli import main
    from upreel.workers import supervisor

    if devices := os.environ.get("FLEET_TEST_DEVICES"):
        supervisor.find_devices = devices.split
    main()
