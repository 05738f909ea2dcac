"""An application with a mapping, and the command that applies it."""

import os
import subprocess

SCHEMA = """schema doc {
    document doc {
        struct offer { field seller type string {} field price type double {} }
        field title type string {}
        field created type long {}
        field year type int {}
        field weight type float {}
        field count type long {}
        field picture type raw {}
        field pictures type array<raw> {}
        field scores type array<double> {}
        field shares type map<string,double> {}
        field tags type array<string> {}
        field offers type array<offer> {}
        field stock type map<long,int> {}
        field place type position {}
        field embedding type tensor<bfloat16>(x[8]) {}
        field short type tensor<float>(x[2]) {}
        field bits type tensor<int8>(x[1]) {}
        field tokens type tensor<int8>(token{},x[2]) {}
        field terms type tensor<float>(term{}) {}
        field square type tensor<float>(y[2],x[2]) {}
        field pairs type tensor<float>(b{},a{}) {}
        field grid type tensor<int8>(y[2],x[3]) {}
    }
    rank-profile near {
        inputs {
            query(q_short) tensor<float>(x[2])
            query(q_bits) tensor<int8>(x[1])
            query(q_terms) tensor<float>(term{})
            query(alpha) double: 0.5
        }
    }
}"""
MAPPING = """
schema = "doc.sd"
namespace = "shop"
id = "{sku}#{part}"
group = "tenant"
skip = ["html"]

[fields]
title = "name"
created = { from = "created_at", epoch = "s" }
embedding = "vector"
short = { from = "vector", truncate = true, normalize = "l2" }
bits = { from = "vector", pack-bits = true }

[inputs]
q_short = { like = "short" }
q_bits = { like = "bits" }
"""


def write(folder):
    folder.mkdir()
    (folder / "doc.sd").write_text(SCHEMA)
    (folder / "items.toml").write_text(MAPPING)
    return folder


def command(*arguments, input=b""):
    command = [os.environ["TENSORWIRE_BIN"], *map(str, arguments)]
    return subprocess.run(command, input=input, capture_output=True, check=False)
