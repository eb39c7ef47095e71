"""Walks every route of the app, so that a new one is covered without a word here."""

import re

import pytest
from fastapi import Request
from fastapi.routing import iter_route_contexts
from sqlalchemy import MetaData, select

from cdmwatch.web.access import FORM_TOKEN_HEADER, form_token
from tests.support.cdms import CRITICAL

OPEN_TO_STRANGERS = re.compile(r"/sign-in|/first-user|/healthz|/static/.*")
FORM = {"note": "a", "action": "accepted", "reason": "a", "alert_id": "1", "name": "eve", "password": "x" * 20}


@pytest.fixture
def routes(desk, web):
    """Every method and path, with the ids of an event, an alert and a CDM that exist."""
    desk.get(7, CRITICAL)
    found = {
        (method, re.sub(r"{.*?}", "1", re.sub(r"{satellite_id.*?}", "90001", route.path)))
        for route in iter_route_contexts(web.app.routes)
        for method in route.methods or ["GET"]
        if route.path != "/static"
    }
    assert {("POST", "/api/v1/cdms"), ("GET", "/openapi.json"), ("POST", "/sign-out")} <= found
    return sorted(found, key=lambda route: route[1] == "/sign-out")


def everything_stored(engine):
    tables = MetaData()
    tables.reflect(engine)
    with engine.connect() as connection:
        return {name: sorted(map(repr, connection.execute(select(table)))) for name, table in tables.tables.items()}


def test_a_stranger_gets_only_the_sign_in_pages_static_files_and_healthz(desk, web, routes):
    stored, stranger, guesser = everything_stored(desk.engine), web.stranger(), web.stranger()
    guesser.headers["Authorization"] = "Bearer cdmw_guess"
    for method, path in routes:
        for client in (stranger, guesser):
            answer = client.request(method, path, data=FORM)
            assert "OURSAT" not in answer.text
            if not OPEN_TO_STRANGERS.fullmatch(path):
                is_sent_to_sign_in = answer.status_code == 303 and answer.headers["Location"].startswith("/sign-in?")
                assert answer.status_code == 401 or is_sent_to_sign_in, (method, path)
    assert stranger.get("/healthz").text == "ok"
    assert everything_stored(desk.engine) == stored


def test_a_viewer_reads_everything_and_changes_nothing(desk, web, routes):
    @web.app.get("/form-token")
    def give_form_token(request: Request):
        return form_token(request)

    person, program = web.signed_in("vic", "viewer"), web.with_token("wall", "viewer")
    person.headers[FORM_TOKEN_HEADER] = person.get("/form-token").json()  # so that only the role is in the way
    stored = everything_stored(desk.engine)
    for method, path in routes:
        if not OPEN_TO_STRANGERS.fullmatch(path) and path != "/sign-out":
            for client in (person, program) if method != "GET" else (person,):
                answer = client.request(method, path, data=None if method == "GET" else FORM)
                assert answer.status_code == (200 if method == "GET" else 403), (method, path)
                assert method == "GET" or "is a viewer" in answer.text
    assert everything_stored(desk.engine) == stored


def test_an_operators_cookie_alone_changes_nothing(desk, web, routes):
    browser = web.signed_in()
    stored = everything_stored(desk.engine)
    for method, path in routes:
        if method != "GET" and not OPEN_TO_STRANGERS.fullmatch(path):
            answer = browser.request(method, path, data=FORM)
            assert answer.status_code == 403, (method, path)
    assert everything_stored(desk.engine) == stored
