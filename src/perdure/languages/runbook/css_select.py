"""<Let select>: CSS selectors over a text's CommonMark tree, with mdast's names for nodes and fields."""

from xml.etree.ElementTree import Element

import cssselect2
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from perdure.lazy_regex import lazily

_TYPES = {
    "fence": "code",
    "code_block": "code",
    "code_inline": "inlineCode",
    "em": "emphasis",
    "bullet_list": "list",
    "ordered_list": "list",
    "list_item": "listItem",
    "hr": "thematicBreak",
    "hardbreak": "break",
    "softbreak": "text",
    "html_block": "html",
    "html_inline": "html",
}
_FIELDS = {"href": "url", "src": "url", "title": "title", "start": "start"}
# CSS wants quotes around a value such as the 2 of [depth=2], and mdast's selectors do not.
_BARE_VALUE = lazily(r"""(\[[^\]="']+=\s*)([^\]\s"']+)""")


def select(selector: str, text: str) -> str:
    """Returns the first match's text, or all of `text` if nothing matches. A bad selector
    raises ValueError.
    """
    try:
        selectors = cssselect2.compile_selector_list(_BARE_VALUE.sub(r'\1"\2"', selector))
    except cssselect2.SelectorError as error:
        raise ValueError(error.args[-1]) from None
    try:
        root = _converted(SyntaxTreeNode(MarkdownIt("commonmark").parse(text)))
    except RecursionError:
        raise ValueError("the text nests too deeply") from None
    if (found := cssselect2.ElementWrapper.from_xml_root(root).query(*selectors)) is None:
        return text
    return "".join(node.get("value", "") for node in found.etree_element.iter())


def _converted(node: SyntaxTreeNode) -> Element:
    element = Element(_TYPES.get(node.type, node.type))
    if not node.is_root:
        element.attrib = _fields(node, element.tag)
    for child in node.children if element.tag != "image" else ():
        for part in map(_converted, child.children if child.type == "inline" else [child]):
            if part.tag == "text" and len(element) and element[-1].tag == "text":
                element[-1].attrib["value"] += part.attrib["value"]
            elif part.tag != "text" or part.attrib["value"]:
                element.append(part)
    return element


def _fields(node: SyntaxTreeNode, kind: str) -> dict[str, str]:
    fields = {_FIELDS[name]: str(value) for name, value in node.attrs.items() if name in _FIELDS}
    if kind in ("text", "inlineCode", "code", "html"):
        fields["value"] = "\n" if node.type == "softbreak" else node.content.removesuffix("\n")
    if kind == "code":
        fields |= zip(("lang", "meta"), node.info.split(None, 1), strict=False)
    elif kind == "heading":
        fields["depth"] = node.tag[1]
    elif kind == "list":
        fields["ordered"] = str(node.type == "ordered_list").lower()
    elif kind == "image":
        fields["alt"] = node.content
    return fields
