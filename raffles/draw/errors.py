class InvalidDraw(ValueError):
    """A manifest, value or record that breaks the specification. The message says how."""
