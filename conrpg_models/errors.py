class ConRPGError(Exception):
    """A fault that the user can mend. The message says what, where and how."""
