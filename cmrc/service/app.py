"""The application: the routes and the pages, inside their middleware."""

from importlib.resources import files

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.middleware import Middleware

from cmrc import __version__
from cmrc.service.access import Access, AccessMiddleware
from cmrc.service.lingering import LingeringMiddleware
from cmrc.service.logs import LogMiddleware
from cmrc.service.responses import add_error_handlers
from cmrc.service.routes import Service, router
from cmrc.service.system_name import SystemNameMiddleware
from cmrc.service.uploads import UploadMiddleware

_PAGE = files("cmrc.service") / "page"


def create_app(service: Service, access: Access) -> FastAPI:
    paths = {route.path for route in router.routes if isinstance(route, APIRoute)}
    app = FastAPIOffline(
        title="cmrc",
        summary="Chinese reading comprehension.",
        version=__version__,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # No setting in the environment may send a passage to a collector.
        telemetry=dict.fromkeys(["auto_configure", "tracing", "metrics", "logs"], False),
        middleware=[
            Middleware(LingeringMiddleware, service.limits.linger_seconds),
            Middleware(LogMiddleware, paths),
            Middleware(AccessMiddleware, access),
            Middleware(SystemNameMiddleware, service, paths),
            Middleware(UploadMiddleware, service.limits),
        ],
    )
    app.state.service = service
    add_error_handlers(app)
    # This only describes the token, which the middleware checks before any body is read.
    described = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    app.include_router(router, dependencies=described)
    app.mount("/page", StaticFiles(directory=str(_PAGE)))
    app.add_route("/", lambda _: FileResponse(str(_PAGE / "index.html")), include_in_schema=False)
    return app
