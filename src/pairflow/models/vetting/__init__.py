"""Checks of the data and the encoders before any training, with a module per kind of model.

These modules are in no run's key: they only accept or refuse a study, and change no result.
"""
