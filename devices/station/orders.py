"""Carries out an order, at most once: a grasp, or a sorted fruit's way to its bin."""

import logging
import math
import threading
import time
from collections.abc import Callable
from functools import partial

from devices.gripper.driver import Gripper
from devices.gripper.registers import Fingers
from devices.port import DeviceError
from devices.station.capture import Capture
from devices.station.carrier import Carrier
from devices.station.grip import STOPPED, Grip, StoppedError
from devices.station.health import describe_lack
from devices.station.inbox import Inbox, Job
from devices.station.journal import Journal
from devices.station.messages import GraspOrder, Progress, Recording, Specimen
from devices.station.outbox import Outbox
from devices.station.recording import BASELINE_S, POSITION_PERIOD_S, Phase
from devices.station.rig import Rig
from devices.station.sensors import Sensors
from devices.station.tap import Tap

log = logging.getLogger(__name__)

# Any longer after a sorting grasp, and someone may be reaching in for the fruit.
BIN_WITHIN_S = 5.0

_RELEASED = "Release was pressed."


class _CutShortError(Exception):
    """The grasp ends early, and the fingers open."""

    def __init__(self, ending: Progress) -> None:
        self.ending = ending


class Orders:
    def __init__(
        self,
        rig: Rig,
        grip: Grip,
        sensors: Sensors,
        taps: list[Tap],
        carrier: Carrier | None,
        inbox: Inbox,
        journal: Journal,
        outbox: Outbox,
        on_change: Callable[[], None],
    ) -> None:
        self._rig = rig
        self._grip = grip
        self._sensors = sensors
        self._taps = taps
        self._carrier = carrier
        self._inbox = inbox
        self._journal = journal
        self._outbox = outbox
        self._on_change = on_change
        self._may_bin_until_s = -math.inf
        self.is_arm_out = False

    def take(self, job: Job, order: GraspOrder, gripper: Gripper | None, ended: threading.Event) -> None:
        ending: Recording | Progress
        try:
            is_new = self._journal.begin(order.id)
        except OSError as error:
            ending = _failure(f"The station can't write its journal: {error}", moved=False)
        else:
            if not is_new:
                log.warning("Ignored grasp %s, which this station has taken before.", order.id)
                return
            ending = (self._bin if order.bin else self._attempt)(job, order, gripper, ended)
        # After any other ending, someone may already be reaching in, so the arm stays where it is.
        awaits_bin = order.sorting and bool(self._rig.bins)
        is_whole = not awaits_bin if isinstance(ending, Recording) else ending.phase == "binned"
        self.is_arm_out = bool(self._carrier) and is_whole
        is_judged = awaits_bin and isinstance(ending, Recording)
        self._may_bin_until_s = time.monotonic() + BIN_WITHIN_S if is_judged else -math.inf
        self._on_change()
        # The trial is saved first, so that nothing on the way back can lose it.
        self._outbox.report_ending(order.id, ending)
        # Only the ways to and from the grasp pose were taught.
        for pose in ("grasp", "pick") if order.bin else ("pick",):
            if is_whole and self._carrier and gripper and (failure := self._carry(pose, job, gripper, ended)):
                log.warning("The arm did not return to its pick pose: %s", failure.detail)
                break

    def other_problem(self) -> str | None:
        if not self._sensors.feed:
            return self._sensors.problem
        problems = [tap.problem for tap in self._taps] + [self._carrier.problem if self._carrier else None]
        return next(filter(None, problems), None)

    def _bin(self, job: Job, order: GraspOrder, gripper: Gripper | None, ended: threading.Event) -> Progress:
        """If it fails on the way, the fingers stay closed, so that the fruit does not drop just anywhere."""
        if refusal := self._refusal(job, ended, is_under_way=False):
            return refusal
        if time.monotonic() > self._may_bin_until_s:
            return _failure("The verdict came too late for the arm to act on it.", moved=False)
        if not (gripper and order.bin and order.bin in self._rig.bins):
            return _failure(f"The arm has no bin called {order.bin}.", moved=False)
        try:
            gripper.close(speed_mm_s=order.settings.speed_mm_s, force_n=order.settings.force_n)
            if self._grip.await_arrival(job, gripper).fingers is not Fingers.BLOCKED_CLOSING:
                return _failure("The fruit is no longer between the fingers. Press Release.")
            if failure := self._carry(order.bin, job, gripper, ended):
                return failure.model_copy(update={"moved": True})
            gripper.open()
            self._grip.await_arrival(job, gripper)
        except StoppedError:
            return Progress(phase="cancelled", detail=f"{STOPPED} Press Release to open the gripper.")
        except DeviceError as error:
            return _failure(str(error))
        return Progress(phase="binned")

    def _attempt(
        self, job: Job, order: GraspOrder, gripper: Gripper | None, ended: threading.Event
    ) -> Recording | Progress:
        if problem := describe_lack(order.streams, self._rig.streams):
            return _failure(f"This station {problem}", moved=False)
        if gripper and self._grip.health[0] == "open":
            # Only a grasp hard on the heels of another has to wait for its unloaded baseline.
            ended.wait(self._grip.open_since_s + BASELINE_S - time.monotonic())
        refusal = self._refusal(job, ended, is_under_way=False)
        if self._carrier and gripper and not refusal:
            refusal = self._carry("grasp", job, gripper, ended) or self._refusal(
                job, ended, is_under_way=True
            )
        feed = self._sensors.feed
        if refusal or not (gripper and feed):
            return refusal or _failure(self._sensors.problem, moved=False)

        if self._rig.place_specimen:
            self._rig.place_specimen(order.specimen or Specimen(seed=order.id.int))
        self._grip.capture = capture = Capture(
            order, self._rig, feed, self._taps, list(self._grip.recent_positions)
        )
        try:
            return self._grasp(job, order, gripper, capture, ended)
        except StoppedError:
            return Progress(phase="cancelled", detail=f"{STOPPED} Press Release to open the gripper.")
        except DeviceError as error:
            return _failure(str(error))
        finally:
            self._grip.capture = None

    def _refusal(self, job: Job, ended: threading.Event, *, is_under_way: bool) -> Progress | None:
        if self._inbox.is_stopped(job):
            return Progress(phase="cancelled", detail=STOPPED, moved=False)
        if is_under_way and self._inbox.wants_release():
            return Progress(phase="cancelled", detail=_RELEASED, moved=False)
        if ended.is_set():
            return _failure("The station was shut down.", moved=False)
        problem = None if is_under_way else self._grip.why_void(job)
        problem = problem or self._grip.health[1] or self.other_problem()
        return _failure(problem, moved=False) if problem else None

    def _carry(self, pose: str, job: Job, gripper: Gripper, ended: threading.Event) -> Progress | None:
        """Moves the arm. Returns None once it has arrived and settled."""
        assert self._carrier
        given_up = threading.Event()

        def is_wanted() -> bool:
            return not (
                given_up.is_set()
                or ended.is_set()
                or self._inbox.is_stopped(job)
                or self._inbox.wants_release()
            )

        self.is_arm_out = True
        move = self._carrier.move_to(pose, is_wanted=is_wanted)
        try:
            while is_wanted() and not move.over.is_set():
                self._grip.watch(job, gripper, POSITION_PERIOD_S)
            # The baseline must not hold the arm's shaking.
            settled_s = time.monotonic() + BASELINE_S
            while is_wanted() and not move.problem and time.monotonic() < settled_s:
                self._grip.watch(job, gripper, POSITION_PERIOD_S)
            if is_wanted():
                return _failure(move.problem, moved=False) if move.problem else None
        except DeviceError as error:
            return _failure(str(error), moved=False)
        except StoppedError:
            pass
        finally:
            given_up.set()
            self.is_arm_out = False
        called_off = Progress(phase="cancelled", detail=_RELEASED, moved=False)
        return self._refusal(job, ended, is_under_way=True) or called_off

    def _grasp(
        self, job: Job, order: GraspOrder, gripper: Gripper, capture: Capture, ended: threading.Event
    ) -> Recording | Progress:
        early_ending = None
        try:
            self._squeeze(job, order, gripper, capture, ended)
        except _CutShortError as error:
            early_ending = error.ending
        except DeviceError as error:
            early_ending = _failure(str(error))
            # It may have lost power, and a move would then activate it: look again before opening.
            self._grip.poll(gripper)
        # The drive locks itself, so whatever went wrong, only Stop may leave the fruit clamped.
        self._grip.heed_stop(job, gripper)
        self._enter("opening", capture)
        gripper.open()
        self._grip.await_arrival(job, gripper)
        return early_ending or capture.finish()

    def _squeeze(
        self, job: Job, order: GraspOrder, gripper: Gripper, capture: Capture, ended: threading.Event
    ) -> None:
        self._enter("closing", capture)
        gripper.close(speed_mm_s=order.settings.speed_mm_s, force_n=order.settings.force_n)
        self._grip.await_arrival(job, gripper, between=partial(self._cut_short_if_asked, ended))
        open_at_s = self._enter("holding", capture) + order.settings.hold_s
        while (left_s := open_at_s - time.monotonic()) > 0:
            self._grip.watch(job, gripper, min(left_s, POSITION_PERIOD_S))
            self._cut_short_if_asked(ended)

    def _enter(self, phase: Phase, capture: Capture) -> float:
        self._outbox.report_phase(capture.grasp, Progress(phase=phase))
        return capture.mark(phase)

    def _cut_short_if_asked(self, ended: threading.Event) -> None:
        if ended.is_set():
            raise _CutShortError(_failure("The station was shut down during the grasp."))
        if self._inbox.wants_release():
            raise _CutShortError(Progress(phase="cancelled", detail=_RELEASED))


def _failure(detail: str, *, moved: bool = True) -> Progress:
    return Progress(phase="failed", detail=detail[:500], moved=moved)
