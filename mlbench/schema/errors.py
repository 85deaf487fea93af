"""The exceptions that mlbench raises on purpose."""


class UserError(ValueError):
    """Bad input. The message names the cause, and the command line shows it without a traceback."""


class Unsupported(ValueError):
    """A model does not apply to this data or protocol. The case is skipped, for the reason given."""
