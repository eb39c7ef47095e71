"""Keeps other people's text from being read as markup, by swapping its signs for ones that look alike.

Escaping is not enough: Slack reads <!channel> even when escaped, Discord reads @everyone, Apprise escapes no title,
and most services make a link of any address.
"""

import re

LOOKALIKES = {
    "<": "\u2039",
    ">": "\u203a",
    "@": "\uff20",
    "*": "\u2217",
    "`": "\u02cb",
    "~": "\u223c",
    "|": "\u2223",
    "_": "\u02cd",
    "(": " (",
    ":": "\ua789",
    ".": "\u2024",
}
# Within a word, as in a file's name, an underscore is no markup. A link needs its "(" right after the "]".
MARKUP = re.compile(r"[<>@*`~|]|(?<![^\W_])_|(?<=\])\(|:(?=//)|(?<=\bwww)\.", re.IGNORECASE)


def defuse(text: str) -> str:
    return MARKUP.sub(lambda sign: LOOKALIKES[sign[0]], text)
