"""Encodes a JSON .jhist as a binary one, with Apache's Avro library.

Usage: jhist_to_binary.py FROM TO
"""

import gzip
import json
import sys
from typing import Any

import avro.io
import avro.schema


def write(schema: Any, value: Any, encoder: avro.io.BinaryEncoder) -> None:
    """Writes a value of Avro's JSON, whose unions name their branch."""
    if schema.type == "union":
        name, inner = ("null", None) if value is None else next(iter(value.items()))
        names = [getattr(branch, "fullname", branch.type) for branch in schema.schemas]
        encoder.write_long(names.index(name))
        write(schema.schemas[names.index(name)], inner, encoder)
    elif schema.type == "record":
        for field in schema.fields:
            write(field.type, value[field.name], encoder)
    else:
        avro.io.DatumWriter(schema).write(value, encoder)


def main(source: str, target: str) -> None:
    with gzip.open(source) if source.endswith(".gz") else open(source, "rb") as history:
        _, schema_line, *events = history.read().splitlines()
    schema = avro.schema.parse(schema_line.decode())
    with open(target, "wb") as file:
        file.write(b"Avro-Binary\n" + schema_line + b"\n")
        encoder = avro.io.BinaryEncoder(file)
        for event in filter(bytes.strip, events):
            write(schema, json.loads(event), encoder)


if __name__ == "__main__":
    main(*sys.argv[1:])
