class InputError(Exception):
    """Bad usage or input. The program prints it and exits 2."""


def printable(text: str) -> str:
    """Control characters would act on a terminal, and have no place in SVG."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
