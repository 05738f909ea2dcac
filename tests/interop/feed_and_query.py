"""Feeds and queries with pyvespa, for PyvespaTest: TENSORWIRE_ADDRESS MOCK_URL."""

import sys

import numpy as np
from vespa.application import Vespa

import tensorwire


def fields(client: tensorwire.Client) -> dict[str, object]:
    def value(array: object, type: str, **options: object) -> object:
        return client.encode(array, type, format="object", **options)

    first = np.array([0.3, -0.1, 0, 0.8, -0.2, -0.7, 0.1, 0.5], np.float32)
    second = np.array([-1, -1, -1, -1, -1, -1, -1, 1], np.float32)
    padding = np.zeros(8, np.float32)
    return {
        "dense": value(np.array([[0.5, -0.25, 3, 1]], np.float32), "tensor<bfloat16>(x[4])"),
        "matrix": value([[1, 2], [3, 4], [5, 6]], "tensor<float>(vocab[3],hidden[2])"),
        "packed": value(np.concatenate([first, second]), "tensor<int8>(x[2])", pack_bits=True),
        "colbert": value(
            np.stack([first, padding, second]),
            "tensor<int8>(token{},x[1])",
            pack_bits=True,
            drop_zeros=True,
        ),
        "sparse": value({"cells": 1.5, "東京": 0.25, 2054: -2}, "tensor<float>(token{})"),
        "splade": value(np.array([0, 0.5, 0, 0, 2]), "tensor<float>(token{})", drop_zeros=True),
    }


def main(address: str, url: str) -> None:
    with tensorwire.Client(address) as client:
        values = fields(client)
    app = Vespa(url=url)
    for name, value in values.items():
        app.feed_data_point(schema="doc", namespace="test", data_id=name, fields={name: value})
    inputs = {f"input.query({name})": value for name, value in values.items()}
    app.query(body={"yql": "select * from doc where true", **inputs})


if __name__ == "__main__":
    main(*sys.argv[1:])
