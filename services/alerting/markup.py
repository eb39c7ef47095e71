"""Keeps other people's text from being read as markup by a chat service."""

# Slack reads <!channel> and <url|label> even after escaping, and Discord reads @everyone.
NO_MARKUP = str.maketrans("<>@", "\u2039\u203a\uff20")


def defuse(text: str) -> str:
    return text.translate(NO_MARKUP)
