"""The one error that is the user's to fix."""


class InputError(Exception):
    """A refused file, setting or request. Its message names the cause and is shown without a traceback."""
