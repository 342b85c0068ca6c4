class InputError(Exception):
    """Bad usage or input. The program prints it and exits 2."""
