"""The frame reader, however the bytes are cut."""

import json

from hypothesis import given
from hypothesis import strategies as st

from flower_ls.protocol.framing import FrameReader, frame

BODIES = st.lists(
    st.text().map(lambda text: json.dumps(text, ensure_ascii=False).encode()), min_size=1, max_size=4
)


def read(data, size):
    reader = FrameReader()
    return [found for start in range(0, len(data), size) for found in reader.feed(data[start : start + size])]


@given(BODIES, st.integers(1, 200))
def test_frames_come_out_as_they_went_in(bodies, size):
    assert read(b"".join(map(frame, bodies)), size) == bodies


@given(st.binary(), BODIES, st.integers(1, 200))
def test_rubbish_loses_no_frame_after_it(rubbish, bodies, size):
    assert read(rubbish + b"".join(map(frame, bodies)), size)[-len(bodies) :] == bodies
