"""The one thread that talks to the gripper. It makes no network call, so no server can hold it up."""

import logging
import threading

from devices.gripper.driver import Gripper
from devices.port import DeviceError
from devices.station.capture import Capture
from devices.station.carrier import ARM_MOVING, Carrier
from devices.station.grip import STOPPED, Grip, StoppedError
from devices.station.inbox import Inbox, Job
from devices.station.journal import Journal
from devices.station.messages import GraspOrder, Status
from devices.station.orders import Orders
from devices.station.outbox import Outbox
from devices.station.ports import open_gripper
from devices.station.rig import Rig
from devices.station.sensors import RECONNECT_S, Sensors
from devices.station.tap import Tap

log = logging.getLogger(__name__)

_IDLE_PERIOD_S = 0.05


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
        self._inbox = inbox
        self._grip = Grip(rig.gripper.calibration, inbox, self._publish)
        self._orders = Orders(rig, self._grip, sensors, taps, carrier, inbox, journal, outbox, self._publish)
        self._status_changed = status_changed
        self.status = self._current_status()

    @property
    def capture(self) -> Capture | None:
        return self._grip.capture

    def run(self, ended: threading.Event) -> None:
        while not ended.is_set():
            try:
                with open_gripper(self._rig.gripper) as gripper:
                    self._serve(gripper, ended)
            except DeviceError as error:
                self._grip.lose(error)
            while job := self._inbox.take():
                self._do(job, None, ended)
            if not ended.is_set():
                self._inbox.wait(RECONNECT_S)

    def _serve(self, gripper: Gripper, ended: threading.Event) -> None:
        try:
            while not ended.is_set():
                # Looked at before the poll, so that a Stop from before a job is obeyed before it too.
                has_job = self._inbox.has_job()
                self._grip.poll(gripper)
                if has_job and (job := self._inbox.take()):
                    self._do(job, gripper, ended)
                elif not self._inbox.has_job():
                    self._inbox.wait(_IDLE_PERIOD_S)
        except DeviceError as error:
            # Said before the port is closed, which can take a while.
            self._grip.lose(error)

    def _current_status(self) -> Status:
        state, problem = self._grip.health
        if self.capture and state in ("moving", "closed"):
            # One report for the whole grasp, and none that asks for Release during a sound hold.
            state, problem = "moving", None
        problem = problem or self._orders.other_problem() or (ARM_MOVING if self._orders.is_arm_out else None)
        return Status(
            simulated=self._rig.is_simulated,
            gripper=state,
            problem=problem and problem[:500],
            arm_s=2 * self._rig.arm.move_timeout_s if self._rig.arm else 0,
            bins=self._rig.bins,
            streams=self._rig.streams,
        )

    def _publish(self) -> None:
        if (status := self._current_status()) != self.status:
            if status.problem != self.status.problem:
                log.info("%s", status.problem or "The rig is ready.")
            self.status = status
            self._status_changed.set()

    def _do(self, job: Job, gripper: Gripper | None, ended: threading.Event) -> None:
        if isinstance(job.task, GraspOrder):
            self._orders.take(job, job.task, gripper, ended)
            return
        problem = self._grip.why_void(job) or (
            self._command(job, gripper) if gripper else self._grip.health[1]
        )
        if problem:
            log.warning("Could not %s: %s", job.task, problem)
        if job.answer:
            job.answer(problem)

    def _command(self, job: Job, gripper: Gripper) -> str | None:
        try:
            if job.task == "activate":
                gripper.activate()
            else:
                gripper.open()
                self._grip.await_arrival(job, gripper)
        except StoppedError:
            return STOPPED
        except DeviceError as error:
            return str(error)
        return None
