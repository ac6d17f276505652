"""The results that a study keeps: their keys, their places, and who may delete them."""
