"""Defining attributes in a test."""

from matching.people.attributes import declarations, loading

FILE = """
[faith]
kind = "choice"
options = ["none", "buddhist", "other"]
sensitive = true

[height]
kind = "number"
label = "Height in cm"
min = 100
max = 250

[tongues]
kind = "choices"
max = 2
options = { en = "English", pt = "Portuguese", "c++" = "C, and then some" }

[motto]
kind = "text"
max = 20
"""
ANSWERS = {"faith": "none", "height": 171, "tongues": ["en", "pt"], "motto": '=Say "olá" <b>'}


def define(text=FILE, **options):
    return loading.load(declarations.read(text.encode()), **options)
