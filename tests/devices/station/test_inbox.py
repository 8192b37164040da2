import pytest

from devices.station.inbox import Inbox
from devices.station.messages import Claim


@pytest.mark.parametrize(
    ("heard", "presses"),
    [
        pytest.param([(7, None)], 0, id="the first count is only a baseline"),
        pytest.param([(7, None), (8, 7), (8, 7)], 1, id="one Stop heard on two connections"),
        pytest.param([(7, None), (8, 7), (7, 7), (8, 8)], 1, id="a stale reply"),
        pytest.param([(7, None), (2, 7), (3, 2)], 2, id="Stop works after a restore from backup"),
    ],
)
def test_only_news_counts_as_a_stop(heard, presses):
    inbox = Inbox()
    for stops, known in heard:
        inbox.hear_stops(stops, known_when_asked=known)
    assert inbox.presses == presses


@pytest.mark.parametrize(("stops_at_claim", "is_void"), [(7, True), (8, False), (9, False)])
def test_a_stop_that_overtakes_a_claim_voids_it(stops_at_claim, is_void):
    inbox = Inbox()
    inbox.hear_stops(7, known_when_asked=None)
    inbox.hear_stops(8, known_when_asked=7)
    claim = Claim(command="release", stops=stops_at_claim, start_within_s=3)
    inbox.add_claim(claim, sent_s=50)
    job = inbox.take()
    assert (inbox.is_stopped(job), job.start_by_s) == (is_void, 53)
