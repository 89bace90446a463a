"""Small data sets, and a report read back as a tree."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest

import sparsefs_spark

VOID = ("meta", "link", "input", "wbr")


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder, self.open = TreeBuilder(), []

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, dict(attributes))
        self.open.append(tag)
        if tag in VOID:
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.builder.end(tag)

    def handle_data(self, data):
        self.builder.data(data)


class Page:
    def __init__(self, selection):
        self.source, parser = (selection.folder / "report.html").read_text(), Parser()
        parser.feed(self.source)
        self.root = parser.builder.close()

    def find(self, path):
        return self.root.findall(f".//{path}")

    def texts(self, path):
        return [self.text(element) for element in self.find(path)]

    def rows(self, path):
        return [[self.text(cell) for cell in row] for row in self.find(f"{path}//tr")]

    @staticmethod
    def text(element):
        return " ".join("".join(element.itertext()).split())


@pytest.fixture
def read_page():
    return Page


@pytest.fixture
def select(tmp_path):
    """Select from libsvm lines, with an optional dict of names."""

    def run(lines, names=None, **settings):
        (tmp_path / "rows.libsvm").write_text("\n".join(lines) + "\n")
        if names:
            settings["names"] = tmp_path / "names.tsv"
            settings["names"].write_text("".join(f"{key}\t{name}\n" for key, name in names.items()), encoding="utf-8")
        usual = {"top": "100%", "out": tmp_path / "out", "overwrite": True, "quiet": True}
        return sparsefs_spark.select(tmp_path / "rows.libsvm", **usual | settings)

    return run
