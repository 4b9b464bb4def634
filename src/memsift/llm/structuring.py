"""Putting an answer into the caller's own JSON Schema."""

import json
from contextlib import suppress
from typing import Any

from memsift.domain.errors import InvalidError, TooLargeError
from memsift.domain.llm import LlmError
from memsift.llm.calls import Block, Caller, Json

LARGEST_SCHEMA = 20_000
_BRIEF = [Block("Put the answer to the question into the schema's form. Use only what the answer says.")]


def require_schema(schema: Json) -> Json:
    from jsonschema import SchemaError

    if len(json.dumps(schema)) > LARGEST_SCHEMA:
        raise TooLargeError(f"response_schema: it may hold at most {LARGEST_SCHEMA} characters")
    try:
        _validator(schema).check_schema(schema)
    except (SchemaError, RecursionError):
        raise InvalidError("response_schema: it is not a valid JSON Schema") from None
    return schema


def structured(caller: Caller, question: str, answer: str, schema: Json) -> Json:
    def read(found: Json) -> Json:
        with suppress(Exception):  # A valid schema can still make the validator raise nearly anything.
            json.dumps(found, allow_nan=False)
            if _validator(schema).is_valid(found):
                return found
        raise LlmError("malformed")

    return caller.ask_for(_BRIEF, {"question": question, "answer": answer}, schema, read)


def _validator(schema: Json) -> Any:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # Without a registry of its own, it would fetch any URL that the schema refers to.
    return Draft202012Validator({name: value for name, value in schema.items() if name != "$id"}, registry=Registry())
