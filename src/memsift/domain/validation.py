"""Turning Pydantic's validation errors for a setting into plain messages."""

from pydantic_core import ErrorDetails

LIMITS = {
    "greater_than": "expected more than {gt:.10g}",
    "greater_than_equal": "expected at least {ge:.10g}",
    "less_than_equal": "expected at most {le:.10g}",
    "string_too_short": "an entry must not be empty",
    "string_too_long": "an entry may hold at most {max_length} characters",
    "too_long": "expected at most {max_length} entries",
}
_PROBLEMS = LIMITS | {
    "extra_forbidden": "no such bank setting",
    "value_error": "{error}",
    **dict.fromkeys(("float_type", "finite_number"), "expected a number"),
    "int_type": "expected a whole number",
    "bool_type": "expected true or false",
}


def in_plain_words(error: ErrorDetails) -> str:
    problem = _PROBLEMS.get(error["type"])
    return problem.format(**error.get("ctx", {})) if problem else error["msg"]
