import asyncio
import contextlib

import application
import pytest
from scripted import Scripted
from support import Server, make_certificates

import tensorwire


class OnLoop:
    """Runs an AsyncClient's calls to their end, so that one test serves both clients."""

    def __init__(self, *args, **kwargs):
        self._runner = asyncio.Runner()
        self._client = tensorwire.AsyncClient(*args, **kwargs)

    def __getattr__(self, name):
        method = getattr(self._client, name)
        return lambda *args, **kwargs: self._runner.run(method(*args, **kwargs))

    def iter_documents(self, *args, **kwargs):
        parts = self._client.iter_documents(*args, **kwargs)

        async def following():
            return await anext(parts, None)

        while (part := self._runner.run(following())) is not None:
            yield part

    def close(self):
        with self._runner:
            self._runner.run(self._client.close())


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    return application.write(tmp_path_factory.mktemp("documents") / "app")


@pytest.fixture(scope="session")
def server(app):
    with Server("--mappings", app) as running:
        yield running


@pytest.fixture(scope="session")
def embedded(app):
    return tensorwire.Embedded(mappings=app)


@pytest.fixture
def start_server():
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(Server(*flags))


@pytest.fixture(params=[tensorwire.Client, OnLoop], ids=["blocking", "asyncio"])
def connect(request):
    with contextlib.ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(
            contextlib.closing(request.param(*args, **kwargs))
        )


@pytest.fixture
def remote(connect, server):
    return connect(server.address)


@pytest.fixture(params=["blocking", "asyncio", "embedded"])
def client(request, server, app):
    if request.param == "embedded":
        made = tensorwire.Embedded(mappings=app)
    else:
        made = (tensorwire.Client if request.param == "blocking" else OnLoop)(server.address)
    with contextlib.closing(made):
        yield made


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def tls_flags(certificates):
    return "--tls-cert", certificates / "server.pem", "--tls-key", certificates / "server.key"


@pytest.fixture
def scripted(server):
    with contextlib.ExitStack() as stack:
        yield lambda *script, real=server, **options: stack.enter_context(
            contextlib.closing(Scripted(real.address, script, **options))
        )


@pytest.fixture
def blocking_client(server):
    with tensorwire.Client(server.address) as client:
        yield client
