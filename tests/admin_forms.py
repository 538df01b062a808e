"""Reads a page's form as a browser would send it."""

from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._select, self._textarea = [], None, None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, value = attrs.get("name"), attrs.get("value") or ""
        if tag == "form":
            self.forms.append({})
        elif tag == "select":
            self._select = name
        elif tag == "textarea":
            self._textarea = name
        elif tag == "option" and "selected" in attrs:
            self._add(self._select, value)
        elif tag == "input" and attrs.get("type") in ("checkbox", "radio"):
            if "checked" in attrs:
                self._add(name, value or "on")
        elif (tag == "input" and attrs.get("type") not in ("submit", "file")) or name == "confirmed":
            self._add(name, value)

    def handle_data(self, data):
        self._add(self._textarea, data.removeprefix("\n").replace("\n", "\r\n"))

    def handle_endtag(self, tag):
        self._textarea = None

    def _add(self, name, value):
        if name and self.forms:
            self.forms[-1].setdefault(name, []).append(value)


def form_on(response, having=None):
    """The fields of the page's largest form, or of the largest with the field `having`."""
    parser = _Forms()
    parser.feed(response.text)
    return max((form for form in parser.forms if having is None or having in form), key=len)


def confirmed(client, path, data, **options):
    """Post, and agree to the confirmation that follows."""
    return client.post(path, form_on(client.post(path, data), "confirmed"), **options)
