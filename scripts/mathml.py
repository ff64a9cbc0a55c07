"""A Markdown extension that turns the formulas that Arithmatex finds into MathML.

Browsers draw MathML themselves, so the site needs no script or font, and a wrong formula fails the build.
"""

from html import unescape
from xml.etree.ElementTree import Element

from markdown import Extension, Markdown
from markdown.treeprocessors import Treeprocessor
from math_core import LatexToMathML

AFTER_INLINE_PATTERNS = 15


class Formulas(Treeprocessor):
    def run(self, root: Element) -> None:
        converter = LatexToMathML()
        for formula in root.iterfind(".//*[@class='arithmatex']"):
            latex = unescape(formula.text or "")[2:-2]  # within \( \) or \[ \]
            mathml = converter.convert_with_local_state(latex, displaystyle=formula.tag == "div")
            formula.text = self.md.htmlStash.store(mathml)


class MathML(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.treeprocessors.register(Formulas(md), "mathml", AFTER_INLINE_PATTERNS)


makeExtension = MathML
