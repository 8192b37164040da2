import pytest
from hypothesis import given
from hypothesis import strategies as st

from devices.board.frames import Hello
from devices.board.lines import LineBoard, LineFormat
from devices.port import DeviceError

CELLS = tuple(range(100, 136))
EVERYTHING = {"time_unit": "ms", "lines": [{"rate_hz": 20, "sequence": 1, "time": 2, "cells": 3, "film": 39}]}
BARE = {"lines": [{"rate_hz": 50, "cells": 1, "film": 37}]}
TAGGED = {"lines": [{"tag": "P", "rate_hz": 20, "cells": 2}, {"tag": "V", "rate_hz": 200, "film": 2}]}


def line(*fields):
    return ",".join(map(str, fields)).encode() + b"\r\n"


def everything(sequence, millis, film=512):
    return line(sequence, millis, *CELLS, film)


class Bench:
    """The wire and the clock of a board whose port was opened a second ago."""

    def __init__(self, line_format, *, first=b"\n", wait_s=1):
        self.now_s, self._unread = 0, b""
        self.board = LineBoard(self, LineFormat(**line_format), clock=lambda: self.now_s)
        self.now_s += wait_s
        self.first = self.hear(first)

    def read(self, size):
        piece, self._unread = self._unread[:size], self._unread[size:]
        return piece

    def hear(self, data):
        self._unread += data
        samples = self.board.read()
        while self._unread:
            samples += self.board.read()
        return samples


def films(samples):
    return [(each.device_s, *each.counts, each.lost_before) for each in samples if each.stream == "vibration"]


def test_one_line_gives_both_streams_through_the_wraps_of_time_and_sequence():
    bench = Bench(EVERYTHING)
    samples = bench.hear(everything(65535, 2**32 - 20) + everything(0, 30, 513) + everything(3, 180, 514))
    assert films(samples) == [(0, 512, 0), (0.05, 513, 0), (0.2, 514, 2)]
    scan = samples[-1]
    assert (scan.stream, scan.device_s, scan.counts, scan.lost_before) == ("pressure", 0.2, CELLS, 0)
    assert bench.board.hello == Hello(20, 20, "text lines")


def test_tagged_lines_may_have_their_own_counters_any_cell_order_and_spare_columns():
    shared = {"sequence": 2, "time": 3}
    scan = {"tag": "P", "rate_hz": 20, "cells": list(range(39, 3, -1)), **shared}
    film = {"tag": "V", "rate_hz": 200, "film": 4, "columns": 5, **shared}
    bench = Bench({"time_unit": "us", "sequence_per_line": True, "lines": [scan, film]})
    samples = bench.hear(
        b"V, 70, 9000, 500, 21.5C,\n" + line("P", 7, 4000, *CELLS) + line("V", 72, 19000, 501, "x")
    )
    assert films(samples) == [(0, 500, 0), (0.01, 501, 1)]
    assert (samples[1].device_s, samples[1].counts, samples[1].lost_before) == (-0.005, CELLS[::-1], 0)


def test_with_no_time_column_the_film_is_the_clock_and_a_bad_line_is_a_lost_one():
    samples = Bench(TAGGED).hear(b"Ready\nV,1\nV,2\n" + line("P", *CELLS) + b"V,\xff3\nV,4\n")
    assert films(samples) == [(0, 1, 0), (0.005, 2, 0), (0.015, 4, 1)]
    assert (samples[2].stream, samples[2].device_s) == ("pressure", 0.005)


def test_what_was_printed_before_the_reset_and_a_first_line_cut_short_are_dropped():
    bench = Bench(EVERYTHING, first=b"\n" + everything(900, 777_000), wait_s=0)
    bench.now_s += 1.5
    assert bench.first == []
    assert films(bench.hear(everything(10, 50)[1:] + everything(11, 100, 7))) == [(0, 7, 0)]


@pytest.mark.parametrize(
    "bad",
    [
        everything(2, 5100)[:40] + b"\n",
        everything(2, 5100)[:40] + everything(3, 5150),
        everything(2, 510),
        everything(2, 5050),
        everything(2, 5100, 2.5),
        everything(2, 5100, 40_000),
        everything(2, 5100, "1_0"),
        everything(2, 5100, " " * 5000 + "1"),
    ],
    ids=["cut", "merged", "leap", "same time", "volts", "too large", "underscore", "too long"],
)
def test_a_bad_line_is_counted_and_the_next_is_read(bad):
    bench = Bench(EVERYTHING)
    samples = bench.hear(everything(1, 5050) + bad + everything(4, 5200))
    assert (films(samples), bench.board.bad_lines) == ([(0, 512, 0), (0.15, 512, 2)], 1)


@given(st.lists(st.tuples(st.integers(0, 1023), st.binary(max_size=60)), max_size=8), st.integers(1, 200))
def test_lines_survive_any_split_and_any_garbage_between_them(sent, piece_size):
    text = b"".join(everything(n, 50 * n, film) + noise + b"\n" for n, (film, noise) in enumerate(sent))
    bench = Bench(EVERYTHING)
    pieces = (text[start : start + piece_size] for start in range(0, len(text), piece_size))
    samples = [sample for piece in pieces for sample in bench.hear(piece)]
    assert films(samples) == [(50 * n / 1000, film, 0) for n, (film, _) in enumerate(sent)]
    assert bench.board.bad_lines == sum(len(list(filter(None, noise.splitlines()))) for _, noise in sent)


@given(st.lists(st.tuples(st.integers(0, 2**33), st.integers(-1500, 1500)), max_size=20))
def test_whatever_the_times_printed_each_stream_only_goes_forward(sent):
    samples = Bench(EVERYTHING).hear(b"".join(everything(n, millis % 2**32) for n, millis in sent))
    times_s = [time_s for time_s, *_ in films(samples)]
    assert times_s == sorted(set(times_s))
    assert bool(times_s) == bool(sent)


def test_a_sketch_that_fits_no_line_is_quoted():
    bench = Bench(BARE, first=b"\n1.25;3.30\n")
    bench.now_s += 2.1
    with pytest.raises(DeviceError, match=r"1 did not, such as b'1\.25;3\.30'"):
        bench.hear(b"")


def test_one_stream_of_two_is_not_enough():
    bench = Bench(TAGGED)
    assert bench.hear(b"V,1\nP,1,2,3\n") == []
    bench.now_s += 2.1
    with pytest.raises(DeviceError, match=r"no pressure line that fits .* such as b'P,1,2,3'"):
        bench.hear(b"V,2\n")


def test_a_restart_is_an_error_within_a_second():
    bench = Bench(EVERYTHING)
    bench.hear(everything(900, 45_000))
    assert bench.hear(everything(0, 50)) == []
    bench.now_s += 1.1
    with pytest.raises(DeviceError, match="restarted"):
        bench.hear(everything(1, 100))


def print_for(bench, *, lines, rate_hz):
    for _ in range(lines):
        bench.now_s += 1 / rate_hz
        samples = bench.hear(line(*CELLS, 512))
    return samples


@pytest.mark.parametrize("rate_hz", [45, 60])
def test_a_nominal_rate_that_is_wrong_is_an_error_that_gives_the_true_one(rate_hz):
    with pytest.raises(DeviceError, match=rf"prints {rate_hz}\.0 film readings a second.* is 50"):
        print_for(Bench(BARE), lines=400, rate_hz=rate_hz)


def test_neither_a_resonators_error_nor_a_stall_of_the_host_is_a_wrong_rate():
    bench = Bench(BARE)
    print_for(bench, lines=500, rate_hz=49.75)
    bench.now_s += 3
    bench.hear(line(*CELLS, 512) * 150)
    assert films(print_for(bench, lines=1, rate_hz=49.75)) == [(13, 512, 0)]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([{"cells": 1, "film": 36}], "column 36 is used twice"),
        ([{"cells": 1, "film": 37, "tag": "A"}], "column 1 is used twice"),
        ([{"cells": [1, 2], "film": 37}], "not 2"),
        ([{"cells": 0, "film": 37}], "greater than or equal to 1"),
        ([{"cells": 1, "film": 37, "columns": 36}], "past the line's 36"),
        ([{"cells": 1}], "exactly one film"),
        ([{"cells": 1, "film": 37}, {}], "cells, film or haptic"),
        ([{"haptic": [1, 2, 3]}], "haptic needs 2 columns"),
        ([{"haptic": 1}, {"haptic": 2}], "haptic once"),
        ([{"cells": 1}, {"film": 36}], "look alike"),
        ([{"cells": 1, "film": 37, "time": 38}], "time_unit"),
        ([{"cells": 1, "sequence": 37}, {"film": 1}], "in every line, or in none"),
        ([{"cells": 1, "rate_hz": 50}, {"film": 1}], "film's rate"),
    ],
)
def test_a_format_that_cannot_work_is_refused(lines, words):
    with pytest.raises(ValueError, match=words):
        LineFormat(lines=[{"rate_hz": 20} | each for each in lines])


def test_a_sketch_may_print_only_the_haptic_films():
    samples = Bench({"lines": [{"rate_hz": 100, "haptic": 1}]}).hear(line(30, 31) + line(400, 390))
    assert [(each.stream, each.device_s, each.counts) for each in samples] == [
        ("haptic", 0, (30, 31)),
        ("haptic", 0.01, (400, 390)),
    ]


def test_haptic_lines_beside_the_others_take_the_films_time():
    bench = Bench({"lines": [*TAGGED["lines"], {"tag": "H", "rate_hz": 100, "haptic": [3, 2]}]})
    film = line("V", 512)
    samples = bench.hear(film + line("P", *CELLS) + line("H", 1, 2) + film * 2 + line("H", 3, 4))
    assert [(each.device_s, each.counts) for each in samples if each.stream == "haptic"] == [
        (0, (2, 1)),
        (0.01, (4, 3)),
    ]
