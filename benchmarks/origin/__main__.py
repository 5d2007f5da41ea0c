"""python -m benchmarks.origin [--tuning], with UPREEL_TEST_DATA naming the material.

It prints the false alarms and the misses on the held-out half, in about five minutes of one core.
"""

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from benchmarks.origin.suite import Clip, clips, write
from upreel.options import Options
from upreel.pipeline.examination import Examination, examine
from upreel.repairs.registry import Origin
from upreel.video.sources.kinds import source_at


def answers(clip: Clip, number: int, found: Examination) -> Iterator[tuple[str, bool, bool]]:
    """Each question, with its true answer and upreel's."""
    for repair in ("dust", "flicker"):
        is_mended = any(repair in shot and shot[repair].proven for shot in found.damage)
        yield f"{repair} mended", repair in clip.wear(number), is_mended
    # A film without wear may be just like a digital video, and one on a tape has both origins.
    for origin in get_args(Origin):
        if clip.origin != "film" or (origin == "film" and clip.is_worn):
            yield origin, origin == clip.origin, origin == found.origins[0]
    if clip.origin != "screen":
        yield "drawn", clip.scene == "cel", found.drawn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the half on which the rules were set")
    parser.add_argument("--keep", type=Path, help="keep the clips in this folder, and reuse them")
    arguments, options = parser.parse_args(), Options(container="mkv")
    material, counts = Path(os.environ["UPREEL_TEST_DATA"]) / "training", Counter[tuple[str, bool, bool]]()
    with tempfile.TemporaryDirectory() as scratch:
        for number, clip in enumerate(clips()):
            if not (path := Path(arguments.keep or scratch) / f"{number}.mkv").exists():
                write(clip, number, int(not arguments.tuning), material, path)
            for answer in answers(
                clip, number, examine(source_at(path, options), options, lambda done: None)
            ):
                counts[answer] += 1
                if answer[1] != answer[2]:
                    print(number, clip, "false alarm:" if answer[2] else "missed:", answer[0], flush=True)
    for question in dict.fromkeys(question for question, _, _ in counts):
        (right, alarms), (misses, hits) = (
            [counts[question, truth, said] for said in (False, True)] for truth in (False, True)
        )
        print(f"{question:16} false alarms {alarms} of {alarms + right}, misses {misses} of {misses + hits}")


if __name__ == "__main__":
    main()
