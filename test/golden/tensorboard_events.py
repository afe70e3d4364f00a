"""Writes test/fixtures/tensorboard with TensorBoard's own writer: python test/golden/tensorboard_events.py"""

import json
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

SECONDS = 1700000000.25
HISTORY = [
    dict(epoch=1, step=6, learningRate=0.03, trainLoss=1.0986, dev=dict(loss=1.05, accuracy=0.5, macroF1=0.4)),
    dict(epoch=2, step=300, learningRate=1e-7, trainLoss=0.25, dev=dict(loss=0.3, accuracy=1, macroF1=0)),
    dict(epoch=3, step=2**33, learningRate=0, trainLoss=12345.678, dev=None),
]

events = [Event(file_version="brain.Event:2"), Event(session_log=SessionLog(status=SessionLog.START))]
for record in HISTORY:
    scalars = {"train/loss": record["trainLoss"], "train/learningRate": record["learningRate"]}
    scalars |= {f"dev/{name}": value for name, value in (record["dev"] or {}).items()}
    values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
    events.append(Event(step=record["step"], summary=Summary(value=values)))

folder = Path(__file__).parent.parent / "fixtures/tensorboard"
folder.mkdir(exist_ok=True)
with open(folder / "events.out.tfevents.golden", "wb") as file:
    writer = RecordWriter(file)
    for event in events:
        event.wall_time = SECONDS
        writer.write(event.SerializeToString())
(folder / "history.json").write_text(json.dumps({"seconds": SECONDS, "history": HISTORY}) + "\n")

read = EventAccumulator(str(folder)).Reload()
assert [point.step for point in read.Scalars("train/loss")] == [record["step"] for record in HISTORY]
