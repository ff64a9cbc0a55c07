"""``driftmap serve``."""

import errno
import fcntl
import gc
import os
import socket
import sys
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from tempfile import TemporaryFile
from threading import Thread
from typing import Annotated

import typer
from filelock import FileLock, Timeout

from driftmap.cli.options import DataDir
from driftmap.core.errors import ConflictError, InputError
from driftmap.core.logs import configure_logs
from driftmap.jobs.supervisor import Supervisor
from driftmap.store.folders import Folders
from driftmap.store.local_server import LocalServer, announce, find_local_server, kept_token
from driftmap.store.settings import Settings, load_settings

SHUTDOWN_SECONDS = 2

SingleUseToken = Callable[[str], str]


def command(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    data_dir: DataDir = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard.")] = True,
) -> None:
    """Run the dashboard and the REST API, with a worker unless DRIFTMAP_BROKER_URL names a team's broker."""
    settings = load_settings(data_dir)
    try:
        Folders(settings.data_dir).create()
        with TemporaryFile(dir=settings.data_dir) as probe:
            if settings.embedded:  # SQLite would report only "disk I/O error"
                fcntl.lockf(probe, fcntl.LOCK_EX)
    except OSError as error:
        raise InputError(
            f"The data folder {settings.data_dir} cannot be used ({error.strerror}). Choose one that you can "
            "write to, on a file system with locks, such as a local disk.",
            "data_dir",
        ) from None
    with ExitStack() as held:
        if settings.embedded:
            _hold_data_folder(settings, held)
        listener = held.enter_context(_listen(host, port))
        # Output that is not a terminal may be a log, so it shows only a token that nobody knows yet.
        show_token = sys.stdout.isatty() or (settings.embedded and not settings.token)
        token = settings.token or kept_token(settings.data_dir)
        settings = settings.model_copy(update={"token": token})
        configure_logs(settings.log_format, settings.log_level, token)
        local = LocalServer(_url(listener), token)
        public = LocalServer(str(settings.public_url or local.url).rstrip("/"), token)

        def on_ready(single_use: SingleUseToken) -> None:
            announce(settings.data_dir, local)
            print(f"Driftmap is running at {public.link if show_token else public.url}")
            print(f"Its data is in {settings.data_dir}. Stop it with Ctrl-C.", flush=True)
            if browser and settings.embedded:
                link = LocalServer(local.url, single_use(token)).link
                Thread(target=_open_browser, args=(link,), daemon=True).start()

        _run(settings, listener, on_ready, held)


def _run(
    settings: Settings, listener: socket.socket, on_ready: Callable[[SingleUseToken], None], held: ExitStack
) -> None:
    supervisor = Supervisor(settings)
    if settings.embedded:
        supervisor.start()  # first, so that it loads its libraries while this process loads its own
        held.callback(supervisor.stop)

    import uvicorn

    from driftmap.api.app import create_app
    from driftmap.api.guards import single_use_token
    from driftmap.jobs import views
    from driftmap.jobs.demo import ensure_demo
    from driftmap.jobs.roster import live_workers
    from driftmap.jobs.upgrading import adopt_unfinished_work
    from driftmap.store.schema import open_store

    store = open_store(settings)
    views.forget_all(store)
    adopt_unfinished_work(store)
    ensure_demo(store)
    supervisor.is_beating = lambda: bool(live_workers(store))
    app = create_app(settings)
    app.state.broker.send_soon()
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=not settings.embedded or settings.log_level == "debug" or settings.log_format == "json",
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_keep_alive=75,  # longer than clients and proxies keep theirs, so that they close first
        server_header=False,
    )
    gc.freeze()  # so that collections, during requests and at exit, skip all that has been loaded
    on_ready(partial(single_use_token, app))
    with suppress(KeyboardInterrupt):  # uvicorn raises a stop's signal again once it has stopped
        uvicorn.Server(config).run([listener])


def _hold_data_folder(settings: Settings, held: ExitStack) -> None:
    try:
        held.enter_context(FileLock(settings.data_dir / "server.lock", timeout=0))
    except Timeout:
        other = find_local_server(settings.data_dir)
        where = f" at {other.link if sys.stdout.isatty() else other.url}" if other else ""
        raise ConflictError(
            f"Driftmap is already running on {settings.data_dir}{where}. Use it, or another --data-dir."
        ) from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {port} is in use. Stop the program that has it, or choose another with --port."
        else:
            message = f"Cannot listen on {host}:{port} ({error.strerror}). Check --host and --port."
        raise InputError(message, "port") from None
    # Connections inherit it. Without it, a small answer's body waits 40 ms for the head's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def _open_browser(link: str) -> None:
    # Without a desktop, webbrowser would start a text browser in this terminal.
    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        webbrowser.open(link)
