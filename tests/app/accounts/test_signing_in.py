from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from app.accounts import throttle
from tests.support.lab import ok, unique
from tests.support.visitor import Visitor

PASSWORD = " pass wörd 🍊 "
ACCEPT = "Set the password and sign in"


@pytest.fixture
def newcomer(lab):
    return lambda: Visitor(lab.client(follow_redirects=True))


@pytest.fixture
def invited(admin):
    return ok(admin.api.post("/users", json={"name": unique("Ana"), "roles": ["technician"]}))


@pytest.fixture
def signed_in(newcomer, invited):
    visitor = newcomer()
    visitor.submit(invited["link"], ACCEPT, {"password": PASSWORD})
    assert is_signed_in(visitor)
    return visitor


def is_signed_in(visitor):
    return visitor.get("/tokens").reply.url.path == "/tokens"


def sign_in(visitor, name, password=PASSWORD, address="/login"):
    return visitor.submit(address, "Sign in", {"name": name, "password": password})


def test_a_link_survives_a_short_password_and_works_once(newcomer, invited):
    visitor = newcomer()
    page = visitor.submit(invited["link"], ACCEPT, {"password": "short"})
    assert (page.status, "at least 10 characters" in page.messages) == (422, True)
    visitor.submit(page, ACCEPT, {"password": PASSWORD})
    assert (is_signed_in(visitor), newcomer().get(invited["link"]).status) == (True, 404)


def test_a_link_lasts_three_days(lab, newcomer, invited):
    lab.clock.advance(days=3)
    assert newcomer().get(invited["link"]).status == 404


def test_the_link_of_a_deactivated_user_sets_no_password(admin, newcomer, invited):
    ok(admin.api.put(f"/users/{invited['id']}", json={"roles": ["viewer"], "active": False}))
    assert newcomer().get(invited["link"]).status == 404


def test_signing_in_leads_to_the_page_that_was_wanted(newcomer, invited, signed_in):
    page = sign_in(newcomer(), invited["name"].upper(), address="/tokens")
    assert page.reply.url.path == "/tokens"


@pytest.mark.parametrize(
    "elsewhere", ["//elsewhere.invalid", "/\\elsewhere.invalid", "http://elsewhere.invalid"]
)
def test_signing_in_never_leads_to_another_site(lab, invited, signed_in, elsewhere):
    typed = {"name": invited["name"], "password": PASSWORD, "next": elsewhere}
    reply = Visitor(lab.client()).submit("/login", "Sign in", typed).reply
    assert reply.headers["location"] == "/"
    assert "HttpOnly" in reply.headers["set-cookie"]


def test_a_wrong_name_and_a_wrong_password_look_alike(newcomer, invited, signed_in):
    for name in (invited["name"], "nobody"):
        page = sign_in(newcomer(), name, "not the password")
        assert (page.status, page.messages) == (422, "The name or the password is wrong.")
        assert (page.typed("Sign in")["name"], "not the password" in page.reply.text) == ([name], False)


def test_a_session_ends_at_sign_out(signed_in):
    signed_in.submit("/tokens", "Sign out")
    assert not is_signed_in(signed_in)


def test_a_session_lasts_two_weeks(lab, signed_in):
    lab.clock.advance(days=14)
    assert not is_signed_in(signed_in)


def test_a_new_password_ends_the_other_sessions(admin, newcomer, invited, signed_in):
    link = ok(admin.api.post(f"/users/{invited['id']}/link"))["link"]
    newcomer().submit(link, ACCEPT, {"password": "another password"})
    assert (is_signed_in(signed_in), sign_in(newcomer(), invited["name"]).status) == (False, 422)


def test_a_token_is_shown_once_and_can_be_revoked(lab, invited, signed_in):
    token = signed_in.submit("/tokens", "Make a token", {"label": "notebook"}).html.select_one("#secret").text
    api = lab.client("/api/v1", headers={"authorization": f"Bearer {token}"})
    assert ok(api.get("/me"))["name"] == invited["name"]
    assert token not in signed_in.get("/tokens").reply.text
    signed_in.submit("/tokens", "Revoke")
    assert api.get("/me").status_code == 401


def test_deactivating_ends_sessions_and_tokens_at_once(lab, admin):
    person = lab.person("researcher")
    user_id = ok(person.api.get("/me"))["id"]
    ok(admin.api.put(f"/users/{user_id}", json={"roles": ["researcher"], "active": False}))
    assert (person.api.get("/me").status_code, is_signed_in(person.pages)) == (401, False)


def test_an_admin_cannot_lock_themselves_out(admin):
    address = f"/users/{ok(admin.api.get('/me'))['id']}"
    for change in ({"roles": ["viewer"]}, {"roles": ["admin"], "active": False}):
        assert admin.api.put(address, json=change).status_code == 422


def test_a_reset_ends_the_password_and_the_sessions_before_its_link_is_used(
    admin, newcomer, invited, signed_in
):
    admin.pages.submit(f"/users?search={invited['name']}", "Reset the password")
    assert (is_signed_in(signed_in), sign_in(newcomer(), invited["name"]).status) == (False, 422)


def test_being_let_back_in_revives_no_session(admin, invited, signed_in):
    for active in (False, True):
        ok(admin.api.put(f"/users/{invited['id']}", json={"roles": ["viewer"], "active": active}))
    assert not is_signed_in(signed_in)


def change_password(visitor, current):
    return visitor.submit(
        "/password", "Change the password", {"current": current, "password": "a new password"}
    )


def test_users_change_their_own_password_which_signs_them_out_elsewhere(newcomer, invited, signed_in):
    sign_in(elsewhere := newcomer(), invited["name"])
    refused = change_password(signed_in, "a guess")
    assert (refused.messages, is_signed_in(elsewhere)) == ("That is not your current password.", True)
    assert change_password(signed_in, PASSWORD).messages == "Your password is changed."
    assert (is_signed_in(signed_in), is_signed_in(elsewhere)) == (True, False)
    assert [sign_in(elsewhere, invited["name"], typed).status for typed in (PASSWORD, "a new password")] == [
        422,
        200,
    ]


def test_an_open_session_cannot_be_used_to_guess_its_password(signed_in):
    assert [change_password(signed_in, "a guess").status for _ in range(6)] == [422] * 5 + [429]


@pytest.fixture
def visitor_at(lab):
    """As a proxy on this machine would pass them on."""
    network = uuid4().hex[:4]
    return lambda place: Visitor(
        lab.client(follow_redirects=True, headers={"x-forwarded-for": f"2001:db8:{network}::{place}"})
    )


def guess(visitor, name, times):
    return [sign_in(visitor, name, "a guess").status for _ in range(times)]


def test_guesses_are_throttled_alike_for_names_that_exist_and_that_do_not(
    lab, visitor_at, invited, signed_in
):
    guesser = visitor_at(1)
    for name in (invited["name"], unique("nobody")):
        assert guess(guesser, name, 3) + guess(guesser, name.upper(), 3) == [422] * 5 + [429]
        assert sign_in(guesser, name).messages == "There were too many wrong tries. Try again in 5 minutes."
    assert sign_in(visitor_at(2), invited["name"]).status == 200
    lab.clock.advance(minutes=4)
    assert guess(guesser, invited["name"], 5) == [429] * 5
    lab.clock.advance(minutes=1)
    assert sign_in(guesser, invited["name"]).status == 200


def test_guesses_sent_at_once_are_all_counted(visitor_at):
    name = unique("nobody")
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: guess(visitor_at(1), name, 1)[0], range(8))
    assert sorted(statuses) == [422] * 5 + [429] * 3


def test_guesses_from_many_places_do_not_shut_out_a_browser_that_has_signed_in(
    visitor_at, invited, signed_in
):
    signed_in.submit("/tokens", "Sign out")
    assert [guess(visitor_at(place), invited["name"], 5) for place in range(4)] == [[422] * 5] * 4
    assert sign_in(visitor_at(9), invited["name"]).status == 429
    assert sign_in(signed_in, invited["name"]).status == 200
    assert guess(signed_in, invited["name"], 6) == [422] * 5 + [429]


def test_guesses_at_a_shared_browser_do_not_shut_out_the_users_other_one(visitor_at, invited, signed_in):
    own = visitor_at(7)
    assert sign_in(own, invited["name"]).status == 200
    assert guess(signed_in, invited["name"], 6)[-1] == 429
    assert sign_in(own, invited["name"]).status == 200


def test_an_address_has_a_limit_over_all_names_and_another_for_links(visitor_at, invited, monkeypatch):
    monkeypatch.setattr(throttle, "MOST_FROM_AN_ADDRESS", 2)
    guesser = visitor_at(1)
    assert [guess(guesser, unique("nobody"), 1)[0] for _ in range(3)] == [422, 422, 429]
    links = [invited["link"], "/welcome/a", "/welcome/b", invited["link"]]
    assert [guesser.get(link).status for link in links] == [200, 404, 404, 429]
    assert visitor_at(2).get(invited["link"]).status == 200
