"""The codec's advice, in the words of this client's options."""

from ._errors import TensorwireError, reworded
from ._settings import Settings

_WORDS = {
    "REINTERPRET": "pass reinterpret=True if the numbers are already the cells' bits",
    "SATURATE": "pass saturate=True to clamp",
    "ROUND": 'pass rounding="nearest_even" or rounding="toward_zero"',
    "QUANTIZE": 'to quantize, pass scale=127 (for unit vectors) with rounding="nearest_even"',
    "WIDEN": "choose a wider {target}",
    "USE_JSON_HEX": 'pass {format}="json_hex"',
    "USE_JSON": 'pass {format}="json"',
    "GIVE_TYPE": "give the type, with all its sizes",
}
_TARGETS = {"Decode": "dtype", "Convert": "to_cell_type"}


def worded(error: TensorwireError, settings: Settings) -> TensorwireError:
    if not error.remedies or error.problem == error.message or set(error.remedies) - set(_WORDS):
        return error
    advice = "; or ".join(_WORDS[name] for name in error.remedies).format(
        target=_TARGETS.get(settings.method, "cell type"),
        # These are the forms that cannot hold every tensor.
        format="to_format" if settings.to_format in ("hex", "literal") else "format",
    )
    return reworded(error, f"{error.problem}; {advice}", error.row)
