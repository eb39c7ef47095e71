import re
from datetime import timedelta

import pytest
from argon2 import PasswordHasher
from fastapi import Request

from cdmwatch.web.access import Viewer, form_token
from services.accounts import passwords, sessions, users
from services.accounts.roles import Role
from tests.support.web import PASSWORD, on_sqlite


@pytest.fixture
def web(web, monkeypatch):
    """With a page that says who is signed in, and with cheap hashes."""
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))

    @web.app.get("/who")
    def who(request: Request, caller: Viewer):
        return {"name": caller.name, "role": caller.role, "csrf_token": form_token(request)}

    return web


@pytest.fixture
def ana(desk, web):
    users.add_user(desk.engine, "Ana", Role.OPERATOR, PASSWORD, desk.now)


def sign_in(client, name="Ana", password=PASSWORD, to="/who", **options):
    return client.post("/sign-in", data={"name": name, "password": password, "next": to}, **options)


def name_of(client):
    answer = client.get("/who")
    return answer.json()["name"] if answer.status_code == 200 else None


def test_a_link_leads_through_signing_in_to_its_page_and_signing_out_ends_the_session(web, ana):
    client = web.stranger()
    form = client.get("/who?level=high&q=a%20b", follow_redirects=True)
    to = re.search(r'name="next" value="(.*?)"', form.text)[1].replace("&amp;", "&")
    assert sign_in(client, " ana ", to=to).headers["location"] == "/who?level=high&q=a%20b"
    who, stolen = client.get("/who").json(), web.stranger(cookies=dict(client.cookies))
    assert (who["name"], who["role"], name_of(stolen)) == ("Ana", "operator", "Ana")

    assert client.post("/sign-out").status_code == 403
    assert client.post("/sign-out", data=who).headers["location"] == "/sign-in"
    assert (name_of(client), name_of(stolen)) == (None, None)


@on_sqlite
def test_signing_in_returns_only_to_this_server(web, ana):
    for to in ("https://other.example", "//other.example", "/\\other.example", "/\t/other.example", "javascript:1", ""):
        assert sign_in(web.stranger(), to=to).headers["location"] == "/"


def test_a_wrong_password_and_an_unknown_name_look_alike(web, ana, caplog):
    client = web.stranger()
    for name in ("Ana", "nobody", "a\0b", "<b>" * 1000, ""):
        answer = sign_in(client, name, "not the password")
        assert (answer.status_code, "The name or the password is wrong." in answer.text) == (401, True)
        assert "<b>" not in answer.text
    assert not client.cookies
    assert "not the password" not in caplog.text


@on_sqlite
def test_failures_are_slowed_but_lock_nobody_else_out(desk, web, ana):
    office, elsewhere = ("192.0.2.1", 1), ("192.0.2.2", 1)
    phone, guesser = web.stranger(client=office), web.stranger(client=office)
    sign_in(phone)
    assert [sign_in(guesser, password="a guess").status_code for _ in range(6)] == [401] * 5 + [429]
    pauses = []
    for _ in range(11):
        pauses.append(int(sign_in(guesser).headers["retry-after"]))  # even the right password must wait
        desk.now += timedelta(seconds=pauses[-1])
        sign_in(guesser, password="a guess")
    assert pauses == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]

    assert sign_in(web.stranger(client=elsewhere)).status_code == 303
    assert sign_in(phone).status_code == 303  # at the guesser's own address
    assert [sign_in(phone, password="a guess").status_code for _ in range(6)] == [401] * 5 + [429]
    desk.now += timedelta(minutes=5)
    assert sign_in(guesser).status_code == 303


@on_sqlite
def test_guesses_at_many_names_from_one_network_are_slowed(web, ana):
    clients = [web.stranger(client=(f"2001:db8::{number}", 1)) for number in range(22)]
    assert sign_in(clients.pop()).status_code == 303
    assert [sign_in(client, f"user {n}").status_code for n, client in enumerate(clients)] == [401] * 20 + [429]


@on_sqlite
@pytest.mark.parametrize(
    "end",
    [
        lambda desk: users.set_password(desk.engine, "ana", "another password"),
        lambda desk: users.set_role(desk.engine, "ana", Role.VIEWER),
        lambda desk: users.sign_out_everywhere(desk.engine, "ana"),
        lambda desk: users.remove_user(desk.engine, "ana"),
        lambda desk: setattr(desk, "now", desk.now + timedelta(days=30)),
    ],
)
def test_a_session_ends(desk, web, ana, end):
    sign_in(client := web.stranger())
    assert name_of(client) == "Ana"
    end(desk)
    assert name_of(client) is None


def test_the_first_users_link_works_once_and_opening_it_changes_nothing(desk, web):
    key, spare = (users.first_user_key(desk.engine, desk.now) for _ in range(2))
    client, form = web.stranger(), {"key": key, "name": "Ana", "password": PASSWORD}
    assert "There is no user yet" in client.get("/sign-in").text
    assert [client.get("/first-user", params={"key": k}).status_code for k in (key, key, "x", "")] == [
        200,
        200,
        403,
        403,
    ]
    assert client.post("/first-user", data=form | {"key": "x"}).status_code == 403
    assert "A password has 8 to" in client.post("/first-user", data=form | {"password": "short"}).text
    assert client.post("/first-user", data=form).headers["location"] == "/"
    assert name_of(client) == "Ana"

    users.remove_user(desk.engine, "Ana")
    for used in (key, spare):
        assert web.stranger().post("/first-user", data=form | {"key": used}).status_code == 403
    late = users.first_user_key(desk.engine, desk.now - timedelta(hours=24))
    assert client.get("/first-user", params={"key": late}).status_code == 403


@on_sqlite
def test_each_secret_opens_only_its_own_door_and_none_is_stored(desk, web):
    first_user = users.first_user_key(desk.engine, desk.now)
    assert name_of(web.stranger(cookies={"cdmwatch_session": first_user})) is None
    users.add_user(desk.engine, "Ana", Role.OPERATOR, PASSWORD, desk.now)
    session, browser = sessions.sign_in(desk.engine, "Ana", PASSWORD, desk.now, timedelta(days=1))
    token, demo = web.with_token().headers["authorization"].split()[1], sessions.demo_key(desk.engine, desk.now)
    secrets = [first_user, session, browser, token, demo]

    def by_link(secret):
        (client := web.stranger()).get("/sign-in", params={"key": secret})
        return name_of(client)

    as_cookie = [name_of(web.stranger(cookies={"cdmwatch_session": secret})) for secret in secrets]
    as_token = [name_of(web.stranger(headers={"Authorization": f"Bearer {secret}"})) for secret in secrets]
    assert as_cookie == [None, "Ana", None, None, "demo"]
    assert as_token == [None, None, None, "ground", None]
    assert list(map(by_link, secrets)) == [None, None, None, None, "demo"]
    stored = b"".join(path.read_bytes() for path in desk.home.glob("cdmwatch.db*"))
    assert b"$argon2id$" in stored
    assert not any(secret.encode() in stored for secret in (*secrets, PASSWORD))


@on_sqlite
def test_cookies_are_kept_from_scripts_and_behind_tls_from_plain_http(desk, web, ana):
    desk.configure('public_url = "https://cdm.example.org/"')
    plain = sign_in(web.stranger()).headers.get_list("set-cookie")
    assert all("HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie for cookie in plain)
    proxied = sign_in(web.stranger("http://cdm.example.org"))
    assert [c.startswith("__Host-") and "Secure" in c for c in proxied.headers.get_list("set-cookie")] == [True, True]
    assert "max-age" in proxied.headers["strict-transport-security"]


@on_sqlite
def test_another_sites_form_is_refused(web, ana):
    client = web.stranger()
    for headers in ({"Origin": "http://localhost:4200"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert sign_in(client, headers=headers).status_code == 403
    assert sign_in(client, headers={"Origin": "http://localhost"}).status_code == 303
    mine, theirs = client.get("/who").json(), web.signed_in("eve").get("/who").json()
    assert client.post("/sign-out", data=theirs).status_code == 403
    assert client.post("/sign-out", data=mine, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert client.post("/sign-out", headers={"X-CSRF-Token": mine["csrf_token"]}).status_code == 303
