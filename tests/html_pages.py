"""Parsing the HTML that the reports write."""

import html.parser


class ParsedPage(html.parser.HTMLParser):
    """The tags, attributes and text nodes of a page."""

    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data.strip())

    def assert_self_contained(self):
        assert not {"script", "link", "img", "image", "iframe"} & set(self.tags)
        assert all(value.startswith("#") for name, value in self.attributes if name.endswith(("href", "src")))
