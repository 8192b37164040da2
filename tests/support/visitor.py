"""Uses the pages as a browser without scripts would: it sends only what a page's form really holds."""

from bs4 import BeautifulSoup


class Shown:
    def __init__(self, reply):
        self.reply, self.status = reply, reply.status_code
        self.html = BeautifulSoup(reply.text, "html.parser")

    @property
    def text(self):
        return " ".join(self.html.main.get_text(" ").split())

    @property
    def messages(self):
        return " ".join(" ".join(one.get_text(" ") for one in self.html.select(".message")).split())

    def button(self, label):
        found = [button for button in self.html.select("form button") if button.get_text().strip() == label]
        assert found, f"no button {label!r} on: {self.text[:600]}"
        return found[0]

    def typed(self, label):
        """What the form with that button would send."""
        values = {}
        for element in (
            self.button(label).find_parent("form").select("input[name], select[name], textarea[name]")
        ):
            sent = values.setdefault(element["name"], [])
            if element.name == "select":
                option = element.select_one("option[selected]") or element.select_one("option")
                sent.append(option["value"] if option else "")
            elif element.name == "textarea":
                sent.append(element.get_text().removeprefix("\n"))
            elif element.get("type") != "file" and (
                element.get("type") not in ("checkbox", "radio") or element.has_attr("checked")
            ):
                sent.append(element.get("value", ""))
        return values


class Visitor:
    def __init__(self, client):
        self.client = client

    def get(self, address):
        return Shown(self.client.get(address))

    def submit(self, page, label, values=(), files=None):
        """Presses the button with that label on a page, or on the page at that address."""
        page = self.get(page) if isinstance(page, str) else page
        button, data = page.button(label), page.typed(label)
        assert not (unknown := {*dict(values), *(files or ())} - set(data)), (
            f"the form has no input {unknown}"
        )
        data.update(values)
        if button.has_attr("name"):
            data[button["name"]] = button["value"]
        action = button.get("formaction") or button.find_parent("form")["action"]
        return Shown(self.client.post(action, data=data, files=files))
