"""A report inside someone else's page."""

from __future__ import annotations

import base64
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._native import Page


def fragment(page: Page | None, table: str, warnings: list[str]) -> str:
    """HTML with no style sheet, script or id. Figures are images, so nothing in them touches the notebook."""
    parts = []
    if page is not None:
        parts.append(f"<p><strong>{escape(page['title'])}</strong></p>")
        parts += [f"<p>{escape(sentence)}</p>" for sentence in page["answer"]]
        # On a terminal the answer heads the table.
        table = table.removeprefix("\n".join(page["answer"])).lstrip("\n")
    parts += [f'<p style="border-left:4px solid #e69f00;padding-left:.6em">{escape(text)}</p>' for text in warnings]
    for name, caption, svg in page["figures"] if page is not None else []:
        source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
        image = f'<img src="{source}" alt="{escape(name)}" style="max-width:100%;display:block;margin-bottom:.4em">'
        parts.append(f'<figure style="margin:1em 0">{image}<figcaption>{escape(caption)}</figcaption></figure>')
    parts.append(f'<pre style="white-space:pre;overflow-x:auto;padding-bottom:.4em">{escape(table)}</pre>')
    # The classes keep MathJax from typesetting a name with dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:50rem">{"".join(parts)}</div>'
