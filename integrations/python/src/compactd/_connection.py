"""A connection to NATS that is made when it is needed, and whose errors name their cause."""

import asyncio
import contextlib
import os
import ssl
from typing import Any

import nats.errors
from nats.aio.client import Client as Nats
from nats.aio.msg import Msg

from ._errors import InvalidRequest, NoWorker, PermissionDenied, TimedOut, Unreachable

_CONNECT_SECONDS = 5
_VARIABLES = {
    "user": "NATS_USER",
    "password": "NATS_PASSWORD",
    "token": "NATS_TOKEN",
    "user_credentials": "NATS_CREDS",
    "nkeys_seed": "NATS_NKEY",
}


def _options_from_environment() -> dict[str, Any]:
    options: dict[str, Any] = {option: os.environ[name] for option, name in _VARIABLES.items() if os.getenv(name)}
    authority, certificate = os.getenv("NATS_CA"), os.getenv("NATS_CERT")
    if authority or certificate:
        options["tls"] = ssl.create_default_context(cafile=authority or None)
    if certificate:
        options["tls"].load_cert_chain(certificate, os.getenv("NATS_KEY") or None)
    return options


class Connection:
    def __init__(self, url: str | None, options: dict[str, Any]) -> None:
        self._servers = (url or os.getenv("NATS_URL") or "nats://127.0.0.1:4222").split(",")
        self._options = options
        self._nats: Nats | None = None
        self._connecting = asyncio.Lock()
        self._last_error: Exception | None = None
        # The subject of each request in flight, by the future that hears if it is denied.
        self._in_flight: dict[asyncio.Future[Exception], str] = {}

    async def open(self) -> Nats:
        """Connects anew after a loss. The library's own reconnecting would hold requests back and not say why."""
        async with self._connecting:
            if self._nats is None or not self._nats.is_connected:
                await self.close()
                self._nats = await self._connect()
            return self._nats

    async def _connect(self) -> Nats:
        connection = Nats()
        self._last_error = None
        once: dict[str, Any] = {"allow_reconnect": False, "max_reconnect_attempts": 1, "reconnect_time_wait": 0}
        try:
            options = _options_from_environment() | self._options | once
            async with asyncio.timeout(_CONNECT_SECONDS):
                await connection.connect(list(self._servers), error_cb=self._hear, **options)
        except (OSError, ValueError, nats.errors.Error) as error:
            with contextlib.suppress(Exception):  # it may have got nowhere
                await connection.close()
            cause = self._last_error or error
            if "authorization" in str(cause).lower():
                raise PermissionDenied("NATS refused the login; check the user and the password") from cause
            # The URL is left out, since it may hold a password.
            raise Unreachable(f"cannot connect to NATS; check NATS_URL: {cause!r}") from cause
        return connection

    async def _hear(self, error: Exception) -> None:
        """A denied request gets no reply. The server's reason arrives only here."""
        self._last_error = error
        for denied, subject in self._in_flight.items():
            if f'publish to "{subject}"'.lower() in str(error).lower() and not denied.done():
                denied.set_result(error)

    async def request(
        self, subject: str, body: bytes = b"", headers: dict[str, str] | None = None, seconds: float = 5
    ) -> Msg:
        connection = await self.open()
        denied: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._in_flight[denied] = subject
        reply = asyncio.ensure_future(connection.request(subject, body, timeout=seconds, headers=headers))
        try:
            either: list[asyncio.Future[Any]] = [reply, denied]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not reply.done():
                raise PermissionDenied(f"this NATS user may not publish to {subject}; check the tenant")
            return reply.result()
        except nats.errors.NoRespondersError as cause:
            raise NoWorker(f"nothing answers {subject}; start a worker, or check the account's imports") from cause
        except nats.errors.MaxPayloadError as cause:
            raise InvalidRequest(f"the request to {subject} is larger than the server allows") from cause
        except TimeoutError as cause:
            raise TimedOut(f"no reply to {subject} in {seconds:g} seconds") from cause
        except (OSError, nats.errors.Error) as cause:
            raise Unreachable(f"the connection to NATS failed: {cause!r}") from cause
        finally:
            reply.cancel()
            del self._in_flight[denied]

    async def close(self) -> None:
        connection, self._nats = self._nats, None
        if connection:
            with contextlib.suppress(OSError, nats.errors.Error):  # it may be broken already
                await connection.close()
