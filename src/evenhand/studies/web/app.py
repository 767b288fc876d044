"""An aiohttp application that applies the same guards to every route."""

import logging
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from evenhand.core.errors import EvenhandError
from evenhand.report.text import one_line
from evenhand.studies.web.forms import MOST_BYTES, Refusal, read_form
from evenhand.studies.web.links import same_token, unknown_link
from evenhand.studies.web.pages import SITE, TEMPLATES, Site, environment, render
from evenhand.studies.web.server import Address

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "connect-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    # With `no-referrer`, browsers would post our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_HEADINGS = {
    403: "That is not allowed",
    404: "Nothing is here",
    409: "That page is out of date",
    413: "That is too long",
    421: "This is the wrong address",
    429: "The limit is reached",
    500: "Something went wrong",
    503: "That was not saved",
}
_STATIC = {".css": "text/css", ".js": "text/javascript"}
_log = logging.getLogger("evenhand.studies")


def create_app(secret: str, address: Address, templates: Sequence[Path] = ()) -> web.Application:
    """Add routes to what this returns. Store `secret`, so that open forms outlive a restart.

    Style sheets and scripts among the `templates` are served under `/static/`.
    """

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        response = await _answer(request, handler, address)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    app = web.Application(middlewares=[guarded], client_max_size=MOST_BYTES)
    app[SITE] = Site(environment(templates), secret)
    app.router.add_get("/", _front)
    for folder in (TEMPLATES, *templates):
        for path in folder.iterdir():
            if path.suffix in _STATIC:
                app.router.add_get(f"/static/{path.name}", _static(path))
    return app


async def _answer(request: web.Request, handler: Handler, address: Address) -> web.StreamResponse:
    try:
        if not address.answers_to(request.headers.get("Host", "")):
            raise Refusal(
                421,
                "This server does not answer under that name. Use the link as you got it. "
                "The organiser can name the server's public address with --url.",
            )
        if request.method == "POST" and request.match_info.http_exception is None:
            await _require_own_form(request, address)
        return await handler(request)
    except Refusal as refusal:
        return _problem(request, refusal)
    except web.HTTPNotFound:
        return _problem(request, unknown_link())
    except web.HTTPMethodNotAllowed as error:
        page = _problem(request, Refusal(405, "This address does not take that kind of request."))
        page.headers["Allow"] = error.headers["Allow"]
        return page
    except web.HTTPException:
        raise
    except EvenhandError as error:
        # The message can name files and models, so only the organiser sees it.
        _log.error("Error: %s", one_line(str(error)))
        return _problem(request, Refusal(503, "Try again in a moment, or tell the organiser."))
    except Exception:
        _log.exception("This is a fault in evenhand.")
        return _problem(request, Refusal(500, "Your earlier answers are safe. Tell the organiser."))


async def _require_own_form(request: web.Request, address: Address) -> None:
    origin = request.headers.get("Origin")
    own = {request.headers["Host"].lower(), urlsplit(address.url).netloc.lower()} - {""}
    foreign = origin is not None and origin.lower().partition("://")[2] not in own
    if foreign or request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        raise Refusal(403, "This form was sent from another site. Open your link and try there.")
    given = (await read_form(request)).fields.get("csrf", "")
    if not same_token(given, request.app[SITE].form_token(request)):
        raise Refusal(403, "This form did not come from your page. Open your link and try there.")


def _problem(request: web.Request, refusal: Refusal) -> web.Response:
    heading = _HEADINGS.get(refusal.status, "That could not be accepted")
    return render(request, "notice.html", refusal.status, heading=heading, message=str(refusal))


async def _front(request: web.Request) -> web.Response:
    message = "Everyone has a link of their own. Ask the organiser for yours."
    return render(request, "notice.html", heading="You need a link", message=message)


def _static(path: Path) -> Handler:
    text = path.read_text(encoding="utf-8")

    async def send(request: web.Request) -> web.Response:
        headers = {"Cache-Control": "max-age=600"}
        return web.Response(text=text, content_type=_STATIC[path.suffix], headers=headers)

    return send
