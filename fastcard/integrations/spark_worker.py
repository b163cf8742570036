"""What a Spark worker calls first. It imports little, so that the thread cap is set before Polars reads it."""

import os
import pickle
from collections import deque
from collections.abc import Iterator
from typing import Any

from fastcard.threads import SETTING, cap_libraries

ROWS = "partition int, codes binary, result binary"
"""What every job gives: perhaps blocks of codes, then the partition's result."""


def work(job: bytes, batches: Iterator[Any]) -> Iterator[Any]:
    import pyarrow
    from pyspark import TaskContext

    task = TaskContext.get()
    os.environ[SETTING] = str(max(1, task.cpus()))
    cap_libraries()
    types = {"partition": pyarrow.int32(), "codes": pyarrow.binary(), "result": pyarrow.binary()}
    for row in pickle.loads(job)(task.partitionId(), batches):
        yield pyarrow.RecordBatch.from_pylist([row], pyarrow.schema(types))
    # Spark discards a worker that leaves input unread, and with it the loaded kernels.
    deque(batches, maxlen=0)
