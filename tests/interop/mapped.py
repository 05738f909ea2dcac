"""Feeds, updates and queries with pyvespa and a mapping, for FeedClientsTest: CODEC MOCK_URL.

CODEC is a server's address, or "embedded".
"""

import sys
from pathlib import Path

import numpy as np
from vespa.application import Vespa

import tensorwire


def send(codec: tensorwire.Client | tensorwire.Embedded, app: Vespa) -> None:
    vector = np.array([1, -4, 0, 2, -1, -1, 3, 5], np.float32)
    values = {"vector": vector, "terms": {"cells": 1.5, "東京": -2}}
    for part, update in (1, False), (2, True):
        row = {"sku": "a/b?c %41", "part": part, "tenant": "süd ost", "name": 'a "fox"\n'} | values
        documents = codec.encode_documents([row], "item", update=update)
        app.feed_iterable(documents, **documents.pyvespa_options)
    app.query(body={"yql": "select * from item where true", **codec.encode_query(values, "item")})


def main(codec: str, url: str) -> None:
    if codec == "embedded":
        send(tensorwire.Embedded(mappings=Path(__file__).with_name("app")), Vespa(url=url))
    else:
        with tensorwire.Client(codec) as client:
            send(client, Vespa(url=url))


if __name__ == "__main__":
    main(*sys.argv[1:])
