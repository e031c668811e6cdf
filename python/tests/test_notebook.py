import base64
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from support import SHORT

import mrsim

NAME = '</pre><script>alert("$1 & $2")</script><b>'


class Outline(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    "study",
    [mrsim.run, mrsim.validate, lambda name, **rest: mrsim.sweep(name, {"cluster.nodes": [1, 2]}, **rest)],
)
def test_a_result_shows_its_plots_and_keeps_to_itself(study):
    result = study("mm1", set=SHORT | {"name": NAME, "workload.jobs[0].name": NAME})
    outline = Outline(result._repr_html_())
    assert {tag for tag, _ in outline.tags} <= {"div", "p", "strong", "figure", "img", "figcaption", "pre"}
    assert not any("id" in attributes for _, attributes in outline.tags)
    answer, table = str(result).split("\n\n", 1)
    assert NAME in outline.text and table in outline.text
    assert [outline.text.count(sentence) for sentence in answer.splitlines()] == [1] * len(answer.splitlines())
    sources = [attributes["src"] for tag, attributes in outline.tags if tag == "img"]
    images = [base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")).decode() for source in sources]
    assert images == list(result.figures().values()) != []
    assert all(ElementTree.fromstring(image).tag.endswith("svg") for image in images)


def test_without_plots_it_shows_its_table():
    result = mrsim.solve("mm1", plots=False)
    assert Outline(result._repr_html_()).text == str(result)


def test_the_optional_packages_are_optional():
    script = "import sys, mrsim; mrsim.solve('mm1')._repr_html_(); print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
