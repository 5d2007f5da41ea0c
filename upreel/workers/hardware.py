"""Finding this machine's devices and GPU encoders.

Each question is asked in a short-lived process, so that a worker's main process never holds torch, PyAV or a
CUDA context.
"""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from upreel.storage.queues import GPU_ENCODERS
from upreel.workers.celery_internals import die_with_parent


def find_devices() -> list[str]:
    return _in_another_process(_list_devices)


def find_gpu_encoders() -> list[str]:
    """The encoders that open on the visible GPU."""
    return _in_another_process(_list_gpu_encoders)


def _in_another_process(question: Callable[[], list[str]]) -> list[str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), die_with_parent) as pool:
        return pool.submit(question).result()


def _list_devices() -> list[str]:
    from upreel.imaging.devices import list_devices

    return list_devices()


def _list_gpu_encoders() -> list[str]:
    from upreel.video.decide.encoder_check import try_encoder

    return [name for name in GPU_ENCODERS if try_encoder(name)]
