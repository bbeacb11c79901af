"""A small shop that serves its ads through the service. Run these two commands, and open http://127.0.0.1:8080.

    gittins serve --allow-origin http://127.0.0.1:8080
    python docs/examples/site/shop.py

This server chooses the banner, whose link is the service's click link. The page itself chooses the two tips, in
static/tips.js, and reports their clicks by beacon. If the service has keys, set GITTINS_API_KEY and GITTINS_PAGE_KEY.
"""

import os
import re
import secrets
from argparse import ArgumentParser
from html import escape
from pathlib import Path
from string import Template
from typing import Annotated

import uvicorn
from fastapi import Cookie, FastAPI, Header, HTTPException
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

import gittins

HERE = Path(__file__).parent
BANNERS = {
    "dark": "Dark chocolate, 85% and proud of it",
    "toffee": "Salted toffee, made this morning",
    "truffles": "A dozen truffles in a box",
}
TIPS = ["fudge", "marzipan", "nougat", "praline"]


def set_up_campaigns(client: gittins.Client, site: str) -> None:
    """A restart puts the same settings again, which keeps the counts."""
    banners = [{"id": sweet, "url": f"{site}/sweets/{sweet}"} for sweet in BANNERS]
    client.put_campaign("shop-banner", banners)
    client.put_campaign("shop-tips", [{"id": sweet} for sweet in TIPS], context_fields=["device"])


def page(name: str, **texts: str) -> HTMLResponse:
    html = Template((HERE / name).read_text("utf-8")).substitute({key: escape(text) for key, text in texts.items()})
    return HTMLResponse(html, headers={"Cache-Control": "no-store"})  # each visitor has a decision of their own


def create_shop(client: gittins.Client, service: str, page_key: str) -> FastAPI:
    shop = FastAPI(openapi_url=None)
    shop.mount("/static", StaticFiles(directory=HERE / "static"))

    def banner(visitor: str, device: str) -> tuple[str, str]:
        """Its text and link. A click link is dead while the service is down, so the shop then links to its page."""
        try:
            made = client.decide(
                "shop-banner", eligible=list(BANNERS), visitor=visitor, context={"device": device}, fallback=False
            ).decisions
        except gittins.GittinsError:
            made = []
        if not made:
            return BANNERS["dark"], "/sweets/dark"
        return BANNERS[made[0].arm], f"{service}/c/shop-banner/{made[0].id}"

    @shop.get("/")
    def home(visitor: Annotated[str, Cookie()] = "", user_agent: Annotated[str, Header()] = "") -> HTMLResponse:
        if not re.fullmatch("[0-9a-f]{32}", visitor):
            visitor = secrets.token_hex(16)
        device = "phone" if "Mobi" in user_agent else "desktop"
        text, link = banner(visitor, device)
        reply = page("home.html", text=text, link=link, service=service, key=page_key, visitor=visitor, device=device)
        reply.set_cookie("visitor", visitor, httponly=True)
        return reply

    @shop.get("/sweets/{sweet}")
    def product(sweet: str) -> HTMLResponse:
        if sweet not in (*BANNERS, *TIPS):
            raise HTTPException(404)
        return page("sweet.html", sweet=sweet.capitalize(), service=service)

    return shop


def main() -> None:
    parser = ArgumentParser(description="A small shop that serves its ads through the service.")
    parser.add_argument("--service", default="http://127.0.0.1:8000", help="the service, as a browser reaches it")
    parser.add_argument("--port", type=int, default=8080)
    options = parser.parse_args()
    service = options.service.rstrip("/")
    with gittins.Client(service, os.environ.get("GITTINS_API_KEY")) as client:
        try:
            set_up_campaigns(client, f"http://127.0.0.1:{options.port}")
        except gittins.GittinsError as error:
            parser.exit(1, f"Could not set up the campaigns at {service}: {error}\n")
        uvicorn.run(create_shop(client, service, os.environ.get("GITTINS_PAGE_KEY", "")), port=options.port)


if __name__ == "__main__":
    main()
