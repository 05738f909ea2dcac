"""Feeds, updates and queries with pyvespa and a mapping, for PyvespaTest: MOCK_PORT."""

import sys
from pathlib import Path

import numpy as np
from vespa.application import Vespa

import tensorwire

SCHEMA = """schema item {
    document item {
        field title type string {}
        field short type tensor<float>(x[2]) {}
        field bits type tensor<int8>(x[1]) {}
        field terms type tensor<float>(term{}) {}
    }
    rank-profile near {
        inputs {
            query(q_short) tensor<float>(x[2])
            query(q_bits) tensor<int8>(x[1])
            query(terms) tensor<float>(term{})
        }
    }
}"""
MAPPING = """
namespace = "shop"
id = "{sku}#{part}"
group = "tenant"

[fields]
title = "name"
short = { from = "vector", truncate = true, normalize = "max" }
bits = { from = "vector", pack-bits = true }

[inputs]
q_short = { like = "short" }
q_bits = { like = "bits" }
"""


def main(port: str) -> None:
    Path("item.sd").write_text(SCHEMA)
    Path("item.toml").write_text(MAPPING)
    codec = tensorwire.Embedded(mappings="item.toml")
    app = Vespa(url="http://127.0.0.1", port=int(port))

    vector = np.array([1, -4, 0, 2, -1, -1, 3, 5], np.float32)
    values = {"vector": vector, "terms": {"cells": 1.5, "東京": -2}}
    for part, update in (1, False), (2, True):
        row = {"sku": "a/b?c %41", "part": part, "tenant": "süd ost", "name": 'a "fox"\n'} | values
        documents = codec.encode_documents([row], "item", update=update)
        app.feed_iterable(documents, **documents.pyvespa_options)
    app.query(body={"yql": "select * from item where true", **codec.encode_query(values, "item")})


if __name__ == "__main__":
    main(*sys.argv[1:])
