"""python -m benchmarks [NAME...] [--rounds N], with UPREEL_TEST_DATA naming the footage and checkpoints.

With no name, it runs those that have goals, which takes 25 to 45 minutes on two cores.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import (
    blanks,
    estimates,
    fleet,
    interpolation,
    models,
    repairs,
    serve,
    sound,
    traffic,
    trust,
    whole_jobs,
)
from benchmarks.bench import Bench
from tests.servers import Redis

GOALS = (
    whole_jobs.tape,
    whole_jobs.lite,
    whole_jobs.folder,
    models.lanczos,
    models.anime,
    models.anime_small,
    traffic.traffic,
    whole_jobs.memory,
)
BENCHMARKS = {
    each.__name__: each
    for each in (
        *GOALS,
        whole_jobs.large_folder,
        fleet.commands,
        fleet.ingest,
        models.anime_bfloat16,
        blanks.blanks,
        models.fine,
        repairs.repairs,
        sound.sound_quality,
        sound.sound_speed,
        interpolation.interpolation,
        fleet.workers,
        trust.content_check,
        trust.status_of_folder,
        serve.serve_queue,
        serve.serve_still,
        serve.serve_redraw,
        estimates.estimates,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is called {', '.join(unknown)}")
    if not (data := os.environ.get("UPREEL_TEST_DATA")):
        parser.error("set UPREEL_TEST_DATA")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed upreel is compiled
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(data), Path(scratch), arguments.rounds)
        for name in arguments.names or [each.__name__ for each in GOALS]:
            print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
            with Redis(scratch) as redis:
                home = bench.fresh()
                os.environ |= {
                    "UPREEL_HOME": str(home),
                    "UPREEL_BROKER_URL": redis.url,
                    "UPREEL_DATABASE_URL": f"sqlite:///{home}/upreel.db",
                    "UPREEL_STORAGE_URL": str(home / "store"),
                }
                BENCHMARKS[name](bench)


if __name__ == "__main__":
    main()
