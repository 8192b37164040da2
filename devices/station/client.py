"""The calls of `messages`, over HTTP."""

import ipaddress
from typing import TypeVar
from urllib.parse import urlencode
from uuid import UUID

import httpx
from pydantic import ValidationError

from devices.station.messages import (
    LONG_POLL_S,
    Attention,
    Claim,
    Connections,
    LiveFrame,
    Message,
    Receipt,
    SavedFile,
    Status,
    Weighing,
    WeighingDue,
)

Reply = TypeVar("Reply", bound=Message)

_TIMEOUT_S = 3.0
_UPLOAD_TIMEOUT_S = 30.0
# These say nothing against the message: the token can be mended, and the rest pass by themselves.
_WORTH_RETRYING = {401, 403, 408, 425, 429}


class ServerError(Exception):
    """The call did not succeed. Unless it is a `RejectedError`, a later try may."""


class RejectedError(ServerError):
    pass


class Client:
    def __init__(self, server: str, token: str) -> None:
        self._server = server
        self._http = httpx.Client(
            base_url=f"{server.rstrip('/')}/api/v1/station",
            headers={"Authorization": f"Bearer {token}"},
            # A lab's proxy can't reach this machine's own ports.
            trust_env=not _is_loopback(httpx.URL(server).host),
            # Shorter than uvicorn's 5 s, or a claim could be sent down a connection just as it closes.
            limits=httpx.Limits(keepalive_expiry=3),
        )

    def send_status(self, status: Status) -> Attention:
        return self._parse(Attention, self._call("POST", "/status", status.model_dump_json()))

    def wait(self, stops: int) -> Attention:
        reply = self._call("GET", f"/wait?stops={stops}", timeout_s=LONG_POLL_S + _TIMEOUT_S)
        return self._parse(Attention, reply)

    def claim(self) -> Claim:
        return self._parse(Claim, self._call("POST", "/claim"))

    def send_progress(self, grasp: UUID, body: bytes) -> None:
        self._call("POST", f"/grasps/{grasp}/progress", body)

    def send_trial(self, grasp: UUID, body: bytes) -> None:
        self._call("PUT", f"/grasps/{grasp}/trial", body, timeout_s=_UPLOAD_TIMEOUT_S)

    def send_live(self, frame: LiveFrame) -> None:
        self._call("POST", "/live", frame.model_dump_json())

    def connections(self) -> Connections:
        return self._parse(Connections, self._call("GET", "/folders"))

    def send_file(self, connection: UUID, file: SavedFile, data: bytes) -> Receipt:
        path = f"/folders/{connection}/files?{urlencode(file.model_dump(mode='json'))}"
        reply = self._call(
            "POST", path, data, media_type="application/octet-stream", timeout_s=_UPLOAD_TIMEOUT_S
        )
        return self._parse(Receipt, reply)

    def wait_for_weighing(self) -> WeighingDue:
        return self._parse(WeighingDue, self._call("GET", "/balance", timeout_s=LONG_POLL_S + _TIMEOUT_S))

    def send_weighing(self, weighing: Weighing) -> None:
        self._call("PUT", "/balance", weighing.model_dump_json())

    def close(self) -> None:
        self._http.close()

    def _call(
        self,
        method: str,
        path: str,
        body: str | bytes | None = None,
        *,
        media_type: str = "application/json",
        timeout_s: float = _TIMEOUT_S,
    ) -> bytes:
        if self._http.is_closed:
            raise ServerError("The station is ending.")
        try:
            response = self._http.request(
                method, path, content=body, headers={"Content-Type": media_type}, timeout=timeout_s
            )
        except httpx.HTTPError as error:
            raise ServerError(f"Can't reach {self._server}: {error}.") from error
        if response.is_success:
            return response.content
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise ServerError(f"{self._server} does not accept this station's token.")
        is_final = response.is_client_error and response.status_code not in _WORTH_RETRYING
        raise (RejectedError if is_final else ServerError)(
            f"{self._server} answered {response.status_code}: {' '.join(response.text[:300].split())}."
        )

    def _parse(self, kind: type[Reply], body: bytes) -> Reply:
        try:
            return kind.model_validate_json(body)
        except ValidationError as error:
            raise ServerError(f"{self._server} does not answer as a fruitlab server does.") from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
