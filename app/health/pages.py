from contextlib import suppress
from ipaddress import ip_address

import segno
from fastapi import Request, Response

from app.health.service import health
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()


@router.get("/admin")
def admin_page(request: Request, call: Caller) -> Response:
    address = None if _is_this_machine(request.url.hostname or "") else str(request.base_url)
    code = address and segno.make_qr(address).svg_data_uri(scale=5, light="white")
    return render(request, "health/admin.html", health=health(call), address=address, code=code)


def _is_this_machine(host: str) -> bool:
    """A phone can't reach such an address."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
