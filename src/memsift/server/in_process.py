"""The server inside a client's process, on no socket."""

from contextlib import ExitStack

from anyio.from_thread import start_blocking_portal

from memsift.client.connection import AsgiTransport
from memsift.curate.keys import OWN_KEY
from memsift.server.api.app import create_app
from memsift.services import Services
from memsift.settings import Settings


class InProcessServer(AsgiTransport):
    """Runs the application and its workers until it is closed."""

    key = OWN_KEY

    def __init__(self, settings: Settings, *, brief: bool) -> None:
        app = create_app(Services(settings, wait_for_models=True, brief=brief))
        with ExitStack() as stack:
            portal = stack.enter_context(start_blocking_portal())
            stack.enter_context(portal.wrap_async_context_manager(app.router.lifespan_context(app)))
            self._running = stack.pop_all()
        super().__init__(app, portal.call)

    def close(self) -> None:
        self._running.close()
