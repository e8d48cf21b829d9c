INSTALL = "pip install -r examples/paper/requirements.txt"


class InputError(Exception):
    """A problem that the user can mend. The message names the place and the way out."""
