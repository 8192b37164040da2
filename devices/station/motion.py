"""The one thread that talks to the gripper. It makes no network call, so no server can hold it up."""

import logging
import math
import threading
import time
from collections import deque
from contextlib import suppress

from devices.gripper.driver import Gripper
from devices.gripper.registers import Fingers, GripperStatus
from devices.port import DeviceError
from devices.station.capture import Capture
from devices.station.carrier import ARM_MOVING, Carrier
from devices.station.health import describe_gripper, describe_lack
from devices.station.inbox import Inbox, Job
from devices.station.journal import Journal
from devices.station.messages import GraspOrder, GripperState, Progress, Recording, Specimen, Status
from devices.station.outbox import Outbox
from devices.station.ports import open_gripper
from devices.station.recording import BASELINE_S, POSITION_PERIOD_S, Phase
from devices.station.rig import Rig
from devices.station.sensors import RECONNECT_S, Sensors
from devices.station.tap import Tap

log = logging.getLogger(__name__)

# The full stroke takes 4.25 s at the lowest speed.
MOVE_TIMEOUT_S = 8.0
# Any longer after a sorting grasp, and someone may be reaching in for the fruit.
BIN_WITHIN_S = 5.0

_IDLE_PERIOD_S = 0.05
_STOPPED = "Stop was pressed."
_RELEASED = "Release was pressed."


class _StoppedError(Exception):
    """Stop was pressed: the fingers halt, and stay."""


class _CutShortError(Exception):
    """The grasp ends early, and the fingers open."""

    def __init__(self, ending: Progress) -> None:
        self.ending = ending


class Motion:
    def __init__(
        self,
        rig: Rig,
        sensors: Sensors,
        taps: list[Tap],
        carrier: Carrier | None,
        inbox: Inbox,
        journal: Journal,
        outbox: Outbox,
        status_changed: threading.Event,
    ) -> None:
        self._rig = rig
        self._sensors = sensors
        self._taps = taps
        self._carrier = carrier
        self._is_arm_out = False
        self._inbox = inbox
        self._journal = journal
        self._outbox = outbox
        self._gripper_health: tuple[GripperState, str | None] = ("unreachable", "The station is starting.")
        self._may_bin_until_s = -math.inf
        self._presses_obeyed = 0
        self._open_since_s = math.inf
        self._recent_positions: deque[tuple[float, int]] = deque(maxlen=20)
        self.capture: Capture | None = None
        self.status = self._current_status()
        self._status_changed = status_changed

    def run(self, ended: threading.Event) -> None:
        while not ended.is_set():
            try:
                with open_gripper(self._rig.gripper) as gripper:
                    self._serve(gripper, ended)
            except DeviceError as error:
                self._lose_gripper(error)
            while job := self._inbox.take():
                self._do(job, None, ended)
            if not ended.is_set():
                self._inbox.wait(RECONNECT_S)

    def _serve(self, gripper: Gripper, ended: threading.Event) -> None:
        try:
            while not ended.is_set():
                # Looked at before the poll, so that a Stop from before a job is obeyed before it too.
                has_job = self._inbox.has_job()
                self._poll(gripper)
                if has_job and (job := self._inbox.take()):
                    self._do(job, gripper, ended)
                elif not self._inbox.has_job():
                    self._inbox.wait(_IDLE_PERIOD_S)
        except DeviceError as error:
            # Said before the port is closed, which can take a while.
            self._lose_gripper(error)

    def _poll(self, gripper: Gripper) -> GripperStatus:
        """Obeys any Stop, even one pressed while the gripper was unreachable, then reads the gripper."""
        self._obey_stop(gripper)
        try:
            status = gripper.read_status()
        except DeviceError:
            # Reading moves nothing, so one lost reply need not end a grasp.
            self._obey_stop(gripper)
            status = gripper.read_status()
        now_s = time.monotonic()
        (self.capture.positions if self.capture else self._recent_positions).append((now_s, status.position))
        self._gripper_health = describe_gripper(status, self._rig.gripper.calibration)
        self._open_since_s = min(self._open_since_s, now_s) if self._gripper_health[0] == "open" else math.inf
        self._publish()
        return status

    def _obey_stop(self, gripper: Gripper) -> None:
        if (presses := self._inbox.presses) != self._presses_obeyed:
            gripper.stop()
            self._presses_obeyed = presses

    def _lose_gripper(self, error: DeviceError) -> None:
        self._gripper_health = ("unreachable", str(error))
        self._publish()

    def _current_status(self) -> Status:
        state, problem = self._gripper_health
        if self.capture and state in ("moving", "closed"):
            # One report for the whole grasp, and none that asks for Release during a sound hold.
            state, problem = "moving", None
        problem = problem or self._other_problem() or (ARM_MOVING if self._is_arm_out else None)
        return Status(
            simulated=self._rig.is_simulated,
            gripper=state,
            problem=problem and problem[:500],
            arm_s=2 * self._rig.arm.move_timeout_s if self._rig.arm else 0,
            bins=list(self._rig.arm.bins) if self._rig.arm else [],
            streams=self._rig.streams,
        )

    def _other_problem(self) -> str | None:
        if not self._sensors.feed:
            return self._sensors.problem
        problems = [tap.problem for tap in self._taps] + [self._carrier.problem if self._carrier else None]
        return next(filter(None, problems), None)

    def _publish(self) -> None:
        if (status := self._current_status()) != self.status:
            if status.problem != self.status.problem:
                log.info("%s", status.problem or "The rig is ready.")
            self.status = status
            self._status_changed.set()

    def _do(self, job: Job, gripper: Gripper | None, ended: threading.Event) -> None:
        if isinstance(job.task, GraspOrder):
            self._take_order(job, job.task, gripper, ended)
            return
        problem = self._why_void(job) or (
            self._command(job, gripper, ended) if gripper else self._gripper_health[1]
        )
        if problem:
            log.warning("Could not %s: %s", job.task, problem)
        if job.answer:
            job.answer(problem)

    def _command(self, job: Job, gripper: Gripper, ended: threading.Event) -> str | None:
        try:
            if job.task == "activate":
                gripper.activate()
            else:
                gripper.open()
                self._await_arrival(job, gripper, ended)
        except _StoppedError:
            return _STOPPED
        except DeviceError as error:
            return str(error)
        return None

    def _why_void(self, job: Job) -> str | None:
        if self._inbox.is_stopped(job):
            return _STOPPED
        return "The request reached the station too late. Ask again." if self._inbox.is_late(job) else None

    def _take_order(
        self, job: Job, order: GraspOrder, gripper: Gripper | None, ended: threading.Event
    ) -> None:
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
        awaits_bin = order.sorting and bool(self.status.bins)
        is_whole = not awaits_bin if isinstance(ending, Recording) else ending.phase == "binned"
        self._is_arm_out = bool(self._carrier) and is_whole
        is_judged = awaits_bin and isinstance(ending, Recording)
        self._may_bin_until_s = time.monotonic() + BIN_WITHIN_S if is_judged else -math.inf
        self._publish()
        # The trial is saved first, so that nothing on the way back can lose it.
        self._outbox.report_ending(order.id, ending)
        # Only the ways to and from the grasp pose were taught.
        for pose in ("grasp", "pick") if order.bin else ("pick",):
            if is_whole and self._carrier and gripper and (failure := self._carry(pose, job, gripper, ended)):
                log.warning("The arm did not return to its pick pose: %s", failure.detail)
                break

    def _bin(self, job: Job, order: GraspOrder, gripper: Gripper | None, ended: threading.Event) -> Progress:
        """If it fails on the way, the fingers stay closed, so that the fruit does not drop just anywhere."""
        if refusal := self._refusal(job, ended, is_under_way=False):
            return refusal
        if time.monotonic() > self._may_bin_until_s:
            return _failure("The verdict came too late for the arm to act on it.", moved=False)
        if not (gripper and order.bin and order.bin in self.status.bins):
            return _failure(f"The arm has no bin called {order.bin}.", moved=False)
        try:
            gripper.close(speed_mm_s=order.settings.speed_mm_s, force_n=order.settings.force_n)
            if self._await_arrival(job, gripper, ended).fingers is not Fingers.BLOCKED_CLOSING:
                return _failure("The fruit is no longer between the fingers. Press Release.")
            if failure := self._carry(order.bin, job, gripper, ended):
                return failure.model_copy(update={"moved": True})
            gripper.open()
            self._await_arrival(job, gripper, ended)
        except _StoppedError:
            return Progress(phase="cancelled", detail=f"{_STOPPED} Press Release to open the gripper.")
        except DeviceError as error:
            return _failure(str(error))
        return Progress(phase="binned")

    def _attempt(
        self, job: Job, order: GraspOrder, gripper: Gripper | None, ended: threading.Event
    ) -> Recording | Progress:
        if problem := describe_lack(order.streams, self._rig.streams):
            return _failure(f"This station {problem}", moved=False)
        if gripper and self._gripper_health[0] == "open":
            # Only a grasp hard on the heels of another has to wait for its unloaded baseline.
            ended.wait(self._open_since_s + BASELINE_S - time.monotonic())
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
        self.capture = capture = Capture(order, self._rig, feed, self._taps, list(self._recent_positions))
        try:
            return self._grasp(job, order, gripper, capture, ended)
        except _StoppedError:
            return Progress(phase="cancelled", detail=f"{_STOPPED} Press Release to open the gripper.")
        except DeviceError as error:
            return _failure(str(error))
        finally:
            self.capture = None

    def _refusal(self, job: Job, ended: threading.Event, *, is_under_way: bool) -> Progress | None:
        if self._inbox.is_stopped(job):
            return Progress(phase="cancelled", detail=_STOPPED, moved=False)
        if is_under_way and self._inbox.wants_release():
            return Progress(phase="cancelled", detail=_RELEASED, moved=False)
        if ended.is_set():
            return _failure("The station was shut down.", moved=False)
        problem = None if is_under_way else self._why_void(job)
        problem = problem or self._gripper_health[1] or self._other_problem()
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

        self._is_arm_out = True
        move = self._carrier.move_to(pose, is_wanted=is_wanted)
        try:
            while is_wanted() and not move.over.is_set():
                self._watch(job, gripper, POSITION_PERIOD_S)
            # The baseline must not hold the arm's shaking.
            settled_s = time.monotonic() + BASELINE_S
            while is_wanted() and not move.problem and time.monotonic() < settled_s:
                self._watch(job, gripper, POSITION_PERIOD_S)
            if is_wanted():
                return _failure(move.problem, moved=False) if move.problem else None
        except DeviceError as error:
            return _failure(str(error), moved=False)
        except _StoppedError:
            pass
        finally:
            given_up.set()
            self._is_arm_out = False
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
            self._poll(gripper)
        # The drive locks itself, so whatever went wrong, only Stop may leave the fruit clamped.
        self._heed_stop(job, gripper)
        self._enter("opening", capture)
        gripper.open()
        self._await_arrival(job, gripper, ended)
        return early_ending or capture.finish()

    def _squeeze(
        self, job: Job, order: GraspOrder, gripper: Gripper, capture: Capture, ended: threading.Event
    ) -> None:
        self._enter("closing", capture)
        gripper.close(speed_mm_s=order.settings.speed_mm_s, force_n=order.settings.force_n)
        self._await_arrival(job, gripper, ended, may_cut_short=True)
        open_at_s = self._enter("holding", capture) + order.settings.hold_s
        while (left_s := open_at_s - time.monotonic()) > 0:
            self._watch(job, gripper, min(left_s, POSITION_PERIOD_S))
            self._cut_short_if_asked(ended)

    def _enter(self, phase: Phase, capture: Capture) -> float:
        self._outbox.report_phase(capture.grasp, Progress(phase=phase))
        return capture.mark(phase)

    def _await_arrival(
        self, job: Job, gripper: Gripper, ended: threading.Event, *, may_cut_short: bool = False
    ) -> GripperStatus:
        deadline_s = time.monotonic() + MOVE_TIMEOUT_S
        while time.monotonic() < deadline_s:
            status = self._watch(job, gripper, POSITION_PERIOD_S)
            if may_cut_short:
                self._cut_short_if_asked(ended)
            if gripper.has_arrived:
                return require_unblocked(status)
        raise DeviceError(f"The gripper did not end its move within {MOVE_TIMEOUT_S:g} s.")

    def _watch(self, job: Job, gripper: Gripper, wait_s: float) -> GripperStatus:
        self._inbox.wait(wait_s)
        self._heed_stop(job, gripper)
        status = self._poll(gripper)
        self._heed_stop(job, gripper)
        if status.fault or not status.ready:
            raise DeviceError(self._gripper_health[1])
        return status

    def _heed_stop(self, job: Job, gripper: Gripper) -> None:
        if self._inbox.is_stopped(job):
            # If this fails, the Stop stays owed and is sent when the gripper answers again.
            with suppress(DeviceError):
                self._poll(gripper)
            raise _StoppedError

    def _cut_short_if_asked(self, ended: threading.Event) -> None:
        if ended.is_set():
            raise _CutShortError(_failure("The station was shut down during the grasp."))
        if self._inbox.wants_release():
            raise _CutShortError(Progress(phase="cancelled", detail=_RELEASED))


def require_unblocked(status: GripperStatus) -> GripperStatus:
    if status.fingers is Fingers.BLOCKED_OPENING:
        raise DeviceError("Something keeps the gripper from opening. Clear it and press Release.")
    return status


def _failure(detail: str, *, moved: bool = True) -> Progress:
    return Progress(phase="failed", detail=detail[:500], moved=moved)
