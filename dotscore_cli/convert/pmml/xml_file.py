"""Parses a PMML file's XML, within limits that a small file cannot make it exceed."""

from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import quoted

MAX_SIZE = 64 << 20
MAX_DEPTH = 50
MAX_ELEMENTS = 2_000_000
LONGEST_NAMESPACE = 200  # the parser copies it into every name


class Builder(TreeBuilder):
    """Takes the namespace off every tag."""

    depth = elements = 0

    def start(self, tag: Any, attributes: Any) -> Element:
        self.depth, self.elements = self.depth + 1, self.elements + 1
        if self.depth > MAX_DEPTH:
            raise DotscoreError(f"the XML is nested more than {MAX_DEPTH} deep, which is the limit.")
        if self.elements > MAX_ELEMENTS:
            raise DotscoreError(f"the XML has over {MAX_ELEMENTS:,} elements, which is the limit.")
        return super().start(tag.rpartition("}")[2], attributes)

    def end(self, tag: str) -> Element:
        self.depth -= 1
        return super().end(tag.rpartition("}")[2])

    def start_ns(self, _: str, namespace: str) -> None:
        if len(namespace) > LONGEST_NAMESPACE:
            raise DotscoreError(f"an XML namespace is over {LONGEST_NAMESPACE} characters, which is the limit.")


def parse_pmml(file: IO[bytes]) -> Element:
    content = b""
    while len(content) <= MAX_SIZE and (more := file.read(MAX_SIZE)):
        content += more
    if len(content) > MAX_SIZE:
        raise DotscoreError(f"the file is over {MAX_SIZE >> 20} MiB, the limit for PMML.")
    # A DOCTYPE can multiply a file by default attributes, as well as by entities.
    parser = XMLParser(target=Builder(), forbid_dtd=True)
    try:
        parser.feed(content)
        root: Element = parser.close()
    except DefusedXmlException as error:
        raise DotscoreError("the file has a DOCTYPE, and XML entities are never read. Remove it.") from error
    except (ParseError, ValueError, LookupError) as error:  # the last two for an encoding that expat lacks
        raise DotscoreError(f"this is not valid XML: {error}. Export it again.") from error
    if root.tag != "PMML":
        raise DotscoreError(f"this is not PMML: its root element is {quoted(root.tag)}.")
    return root
