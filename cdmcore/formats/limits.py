"""Limits on input, set above what operators really bring and below what would exhaust a worker's memory."""

MAX_FILE_BYTES = 250_000_000  # one file or archive member, unpacked; ESA's full training set has 233.6 MB
MAX_UNPACKED_BYTES = 5_000_000_000  # everything in one archive: about 400,000 CDMs
MAX_ARCHIVE_MEMBERS = 500_000
MAX_ARCHIVE_DEPTH = 3  # ESA's download is a zip in a zip
MAX_MESSAGE_CHARACTERS = 250_000  # the longest real CDMs have under 20,000
MAX_JSON_DEPTH = 50
MAX_TEXT_DEPTH = 10  # such as XML in a JSON string in a web page
MAX_MAIL_BYTES = 100_000_000  # one mail, as saved; mail services stop at 25 to 50 MB
MAX_MAIL_PARTS = 10_000
MAX_MAIL_DEPTH = 30  # each forwarding adds two levels
MAX_MAIL_HEADER_CHARACTERS = 5_000  # of a Content-Type or the like
MAX_WORKBOOK_SHEETS = 500
MAX_WORKBOOK_CELLS = 5_000_000  # 20,000 of Space-Track's rows
MAX_TABLE_ROWS = 2_000_000
MAX_TABLE_CELLS = 30_000_000  # ESA's full training set has 16.8 million
MAX_REFUSALS = 100_000  # in one file


class UnreadableError(ValueError):
    """A value, message or file can't be read. The readers turn this into a refusal."""
